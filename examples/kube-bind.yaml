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
