# Generated from the declarations by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiserviceexportrequests.kube-bind.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kube-bind.io
  scope: Namespaced
  names:
    kind: APIServiceExportRequest
    listKind: APIServiceExportRequestList
    plural: apiserviceexportrequests
    singular: apiserviceexportrequest
    categories:
      - kube-bindings
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A request to export APIs of this cluster to a kube-bind consumer.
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
                - resources
              description: Asks for APIs to be exported to the consumer that has this
                namespace.
              properties:
                resources:
                  minItems: 1
                  type: array
                  description: The APIs to export.
                  items:
                    type: object
                    required:
                      - resource
                    properties:
                      group:
                        default: ""
                        description: The API group. Empty is the core group.
                        type: string
                      resource:
                        type: string
                        description: The plural name, in lower case.
                      versions:
                        description: Versions that the provider must serve.
                        type: array
                        items:
                          type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                permissionClaims:
                  description: ConfigMaps, Secrets and ServiceAccounts that are copied along with
                    the exported objects.
                  type: array
                  items:
                    type: object
                    required:
                      - resource
                      - selector
                    properties:
                      group:
                        default: ""
                        description: The API group. Empty is the core group.
                        type: string
                      resource:
                        type: string
                        description: The plural name, in lower case.
                      selector:
                        type: object
                        description: Which objects the konnector copies.
                        properties:
                          labelSelector:
                            description: Objects with these labels.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that an object must have.
                                type: object
                                additionalProperties:
                                  type: string
                              matchExpressions:
                                description: Requirements that its labels must meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - operator
                                  properties:
                                    key:
                                      type: string
                                      description: The label.
                                    operator:
                                      type: string
                                      description: In, NotIn, Exists or DoesNotExist.
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                          namedResources:
                            description: Objects with these names.
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  description: The object's name.
                                namespace:
                                  description: Its namespace on the consumer.
                                  type: string
                          references:
                            description: Objects that exported objects refer to.
                            type: array
                            items:
                              type: object
                              required:
                                - resource
                                - jsonPath
                              properties:
                                group:
                                  default: ""
                                  description: The API group. Empty is the core group.
                                  type: string
                                resource:
                                  type: string
                                  description: The plural name, in lower case.
                                versions:
                                  description: Versions that the provider must serve.
                                  type: array
                                  items:
                                    type: string
                                jsonPath:
                                  type: object
                                  description: Where an exported object names a claimed one.
                                  properties:
                                    name:
                                      description: The path to the claimed object's name.
                                      type: string
                                    namespace:
                                      description: The path to its namespace.
                                      type: string
                namespaces:
                  description: Namespaces to create on both sides.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        description: The namespace's name on the consumer.
                schemaUpdatePolicy:
                  default: Never
                  description: Whether later changes to the CRDs reach the consumer.
                  type: string
                  enum:
                    - Never
                    - Always
                parameters:
                  description: Free-form data for the provider's own tools.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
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
                terminalMessage:
                  description: Why the request failed.
                  type: string
                conditions:
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      severity:
                        description: Error, Warning or Info, while the status is False.
                        type: string
                      reason:
                        description: Why, as a stable CamelCase word.
                        type: string
                      message:
                        description: Why, for people.
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiserviceexports.kube-bind.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kube-bind.io
  scope: Namespaced
  names:
    kind: APIServiceExport
    listKind: APIServiceExportList
    plural: apiserviceexports
    singular: apiserviceexport
    categories:
      - kube-bindings
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: APIs of this cluster that one kube-bind consumer may use, and its
            permissions for them.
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
                - resources
                - informerScope
              description: The APIs that the consumer that has this namespace may use.
              properties:
                resources:
                  minItems: 1
                  type: array
                  description: The APIs to export.
                  items:
                    type: object
                    required:
                      - resource
                    properties:
                      group:
                        default: ""
                        description: The API group. Empty is the core group.
                        type: string
                      resource:
                        type: string
                        description: The plural name, in lower case.
                      versions:
                        description: Versions that the provider must serve.
                        type: array
                        items:
                          type: string
                permissionClaims:
                  description: ConfigMaps, Secrets and ServiceAccounts that are copied along with
                    the exported objects.
                  type: array
                  items:
                    type: object
                    required:
                      - resource
                      - selector
                    properties:
                      group:
                        default: ""
                        description: The API group. Empty is the core group.
                        type: string
                      resource:
                        type: string
                        description: The plural name, in lower case.
                      selector:
                        type: object
                        description: Which objects the konnector copies.
                        properties:
                          labelSelector:
                            description: Objects with these labels.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that an object must have.
                                type: object
                                additionalProperties:
                                  type: string
                              matchExpressions:
                                description: Requirements that its labels must meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - key
                                    - operator
                                  properties:
                                    key:
                                      type: string
                                      description: The label.
                                    operator:
                                      type: string
                                      description: In, NotIn, Exists or DoesNotExist.
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                          namedResources:
                            description: Objects with these names.
                            type: array
                            items:
                              type: object
                              required:
                                - name
                              properties:
                                name:
                                  type: string
                                  description: The object's name.
                                namespace:
                                  description: Its namespace on the consumer.
                                  type: string
                          references:
                            description: Objects that exported objects refer to.
                            type: array
                            items:
                              type: object
                              required:
                                - resource
                                - jsonPath
                              properties:
                                group:
                                  default: ""
                                  description: The API group. Empty is the core group.
                                  type: string
                                resource:
                                  type: string
                                  description: The plural name, in lower case.
                                versions:
                                  description: Versions that the provider must serve.
                                  type: array
                                  items:
                                    type: string
                                jsonPath:
                                  type: object
                                  description: Where an exported object names a claimed one.
                                  properties:
                                    name:
                                      description: The path to the claimed object's name.
                                      type: string
                                    namespace:
                                      description: The path to its namespace.
                                      type: string
                informerScope:
                  type: string
                  enum:
                    - Cluster
                    - Namespaced
                  description: Whether the konnector watches the cluster or each namespace.
                isolation:
                  description: How consumers' cluster-scoped objects are kept apart.
                  type: string
                  enum:
                    - Prefixed
                    - Namespaced
                    - None
                clusterScopedIsolation:
                  description: The earlier name of isolation.
                  type: string
                  enum:
                    - Prefixed
                    - Namespaced
                    - None
            status:
              type: object
              description: How the export stands on both sides.
              properties:
                conditions:
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      severity:
                        description: Error, Warning or Info, while the status is False.
                        type: string
                      reason:
                        description: Why, as a stable CamelCase word.
                        type: string
                      message:
                        description: Why, for people.
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiservicenamespaces.kube-bind.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kube-bind.io
  scope: Namespaced
  names:
    kind: APIServiceNamespace
    listKind: APIServiceNamespaceList
    plural: apiservicenamespaces
    singular: apiservicenamespace
    categories:
      - kube-bindings
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Namespace
          type: string
          jsonPath: .status.namespace
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A namespace on this cluster for the objects in one of a kube-bind
            consumer's namespaces.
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
              description: Empty. The object's name is that of the namespace on the consumer.
            status:
              type: object
              description: Where the consumer's objects go.
              properties:
                namespace:
                  description: The namespace on the provider.
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterbindings.kube-bind.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: kube-bind.io
  scope: Namespaced
  names:
    kind: ClusterBinding
    listKind: ClusterBindingList
    plural: clusterbindings
    singular: clusterbinding
    categories:
      - kube-bindings
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Konnector Version
          type: string
          jsonPath: .status.konnectorVersion
        - name: Last Heartbeat
          type: date
          jsonPath: .status.lastHeartbeatTime
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A kube-bind consumer's link to this cluster, and the health of its
            konnector.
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
                - providerPrettyName
                - kubeconfigSecretRef
              description: A consumer cluster's link to this provider. Its name is always
                cluster.
              properties:
                providerPrettyName:
                  type: string
                  description: What the consumer sees this provider called.
                kubeconfigSecretRef:
                  type: object
                  required:
                    - name
                    - key
                  description: Where the konnector finds its current kubeconfig.
                  properties:
                    name:
                      type: string
                      description: Name of a Secret in this namespace.
                    key:
                      type: string
                      description: The entry in that Secret.
                serviceProviderSpec:
                  description: Free-form data for the provider's own tools.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              description: What the konnector reports, and the health that follows from it.
              properties:
                lastHeartbeatTime:
                  description: When the konnector last reported.
                  type: string
                  format: date-time
                heartbeatInterval:
                  description: How often it promises to report, such as 5m0s.
                  type: string
                konnectorVersion:
                  description: The konnector's version.
                  type: string
                consumerSecretRef:
                  description: The consumer's copy of the kubeconfig.
                  type: object
                  required:
                    - name
                    - namespace
                  properties:
                    name:
                      type: string
                      description: The Secret's name.
                    namespace:
                      type: string
                      description: Its namespace.
                conditions:
                  description: The state of each part of the work.
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      severity:
                        description: Error, Warning or Info, while the status is False.
                        type: string
                      reason:
                        description: Why, as a stable CamelCase word.
                        type: string
                      message:
                        description: Why, for people.
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
          x-kubernetes-validations:
            - rule: (self.metadata.name == 'cluster') || (oldSelf.hasValue() &&
                !(oldSelf.value().metadata.name == 'cluster'))
              message: its name must be cluster
              optionalOldSelf: true
