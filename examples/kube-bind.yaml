apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
  labels:
    kube-bind.io/exported: 'true'
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Database, plural: databases }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: { type: string }
            status:
              type: object
              properties:
                host: { type: string }
---
apiVersion: kube-bind.io/v1alpha2
kind: APIServiceExportTemplate
metadata:
  name: databases
spec:
  scope: Namespaced
  resources:
    - group: example.com
      resource: databases
      versions: [v1]
  permissionClaims:
    - resource: secrets
      selector:
        labelSelector:
          matchLabels: { app: database }
---
apiVersion: kube-bind.io/v1alpha2
kind: BindableResourcesRequest
metadata:
  name: staging
  namespace: default
spec:
  author: platform-team
  clusterIdentity:
    # On the consumer: kubectl get namespace kube-system -o jsonpath='{.metadata.uid}'
    identity: 5d1c7a52-3f0e-4b8a-9c64-2e7f8b90a113
  templateRef:
    name: databases
  ttlAfterFinished: 24h
