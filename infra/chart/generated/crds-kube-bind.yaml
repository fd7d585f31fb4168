# Generated from the declarations by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bindableresourcesrequests.kube-bind.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kube-bind.io
  scope: Namespaced
  names:
    kind: BindableResourcesRequest
    listKind: BindableResourcesRequestList
    plural: bindableresourcesrequests
    singular: bindableresourcesrequest
    categories:
      - kube-bindings
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Template
          type: string
          jsonPath: .spec.templateRef.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A kube-bind consumer's namespace on this cluster, and a kubeconfig
            for it.
          properties:
            apiVersion:
              type: string
              description: The version of this object's schema.
            kind:
              type: string
              description: The kind of this object.
            metadata:
              type: object
            spec:
              type: object
              required:
                - author
                - clusterIdentity
              description: A one-shot request for a namespace on this cluster, and a
                credential for it.
              properties:
                author:
                  type: string
                  description: Who asks, for audit. It is not verified.
                clusterIdentity:
                  type: object
                  description: The consumer cluster.
                  properties:
                    identity:
                      description: Picks the consumer's namespace. By convention the UID of its
                        kube-system namespace.
                      type: string
                    prettyName:
                      description: The consumer's display name. The default is the request's name.
                      type: string
                templateRef:
                  description: The APIs to ask an export of.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Name of an APIServiceExportTemplate.
                kubeconfigSecretRef:
                  description: Where the response goes. The default is NAME-binding-response, key
                    binding-response.
                  type: object
                  required:
                    - name
                    - key
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of a Secret in the request's namespace.
                    key:
                      type: string
                      description: The entry in that Secret. Empty means `kubeconfig`.
                ttlAfterFinished:
                  description: How long the request stays once it is final, such as 300s or 1h30m.
                    The default is for ever.
                  type: string
              x-kubernetes-validations:
                - rule: (self.clusterIdentity.?identity.orValue('') != '') || (oldSelf.hasValue()
                    && !(oldSelf.value().clusterIdentity.?identity.orValue('')
                    != ''))
                  message: clusterIdentity.identity is empty; give the UID of the consumer's
                    kube-system namespace
                  optionalOldSelf: true
            status:
              type: object
              description: How the request stands.
              properties:
                phase:
                  description: Failed and Succeeded are final.
                  type: string
                  enum:
                    - Pending
                    - Failed
                    - Succeeded
                kubeconfigSecretRef:
                  description: Where the response is.
                  type: object
                  required:
                    - name
                    - key
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of a Secret in the request's namespace.
                    key:
                      type: string
                      description: The entry in that Secret. Empty means `kubeconfig`.
                namespace:
                  description: The consumer's namespace.
                  type: string
                completionTime:
                  description: When the phase became final.
                  type: string
                  format: date-time
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: Why, as a stable CamelCase word.
                      message:
                        type: string
                        description: Why, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation that it was worked out for.
                        type: integer
                        format: int64
