# Generated from the declarations by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hcloudnodeclasses.karpenter.hetzner.cloud
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.hetzner.cloud
  scope: Cluster
  names:
    kind: HCloudNodeClass
    listKind: HCloudNodeClassList
    plural: hcloudnodeclasses
    singular: hcloudnodeclass
    shortNames:
      - hcnc
    categories:
      - karpenter
  versions:
    - name: v1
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
          description: "How Hetzner servers are set up: locations, image, network and user
            data."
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
                - locations
                - imageSelector
                - networkID
              description: How Hetzner servers are set up.
              properties:
                locations:
                  minItems: 1
                  type: array
                  description: Hetzner locations, such as nbg1. Each is a zone.
                  items:
                    type: string
                imageSelector:
                  type: object
                  required:
                    - family
                  description: Picks one image for each architecture.
                  properties:
                    family:
                      type: string
                      enum:
                        - talos
                        - ubuntu
                      description: Hetzner's Ubuntu images, or your Talos snapshots.
                    version:
                      description: A version that the image's description must name.
                      type: string
                    selector:
                      description: Labels that the image must have.
                      type: object
                      additionalProperties:
                        type: string
                networkID:
                  type: integer
                  minimum: 1
                  format: int64
                  description: The private network that each server joins.
                firewallIDs:
                  description: Firewalls to apply to the public interface.
                  type: array
                  items:
                    type: integer
                    format: int64
                sshKeyIDs:
                  description: SSH keys for root.
                  type: array
                  items:
                    type: integer
                    format: int64
                placementGroupStrategy:
                  default: spread
                  description: Whether a pool's servers are kept on different hosts.
                  type: string
                  enum:
                    - spread
                    - none
                labels:
                  description: Put on the server, not on the Node.
                  type: object
                  additionalProperties:
                    type: string
                userData:
                  description: Given to the server unchanged. At most 32 KiB.
                  type: string
                userDataSecretRef:
                  description: A Secret to use instead of userData.
                  type: object
                  required:
                    - namespace
                    - name
                    - key
                  properties:
                    namespace:
                      type: string
                      description: Namespace of the Secret.
                    name:
                      type: string
                      description: Name of the Secret.
                    key:
                      type: string
                      description: Entry in the Secret.
                enablePublicIPv4:
                  default: true
                  description: Whether servers get a public IPv4 address.
                  type: boolean
                enablePublicIPv6:
                  default: true
                  description: Whether servers get a public IPv6 network.
                  type: boolean
            status:
              type: object
              description: What the last check found.
              properties:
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
                resolvedImages:
                  description: The images that new servers start from.
                  type: array
                  items:
                    type: object
                    required:
                      - architecture
                      - imageID
                    properties:
                      architecture:
                        type: string
                        description: x86 or arm.
                      imageID:
                        type: integer
                        format: int64
                        description: ID of the image.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeClaim
    listKind: NodeClaimList
    plural: nodeclaims
    singular: nodeclaim
    categories:
      - karpenter
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          type: string
          jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
        - name: Zone
          type: string
          jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
        - name: Node
          type: string
          jsonPath: .status.nodeName
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Hourly
          type: string
          jsonPath: .metadata.annotations.outboard\.dev/hourly-price
        - name: ID
          type: string
          jsonPath: .status.providerID
          priority: 1
        - name: NodePool
          type: string
          jsonPath: .metadata.labels.karpenter\.sh/nodepool
          priority: 1
        - name: NodeClass
          type: string
          jsonPath: .spec.nodeClassRef.name
          priority: 1
        - name: Drifted
          type: string
          jsonPath: .status.conditions[?(@.type=="Drifted")].status
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: One Hetzner server and its Node, from purchase to drain and deletion.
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
                - nodeClassRef
                - requirements
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: spec is immutable
              description: A request for one node.
              properties:
                nodeClassRef:
                  type: object
                  required:
                    - group
                    - kind
                    - name
                  description: The class that says how servers are built.
                  properties:
                    group:
                      type: string
                      minLength: 1
                      description: API group of the class.
                    kind:
                      type: string
                      minLength: 1
                      description: Kind of the class.
                    name:
                      type: string
                      minLength: 1
                      description: Name of the class.
                requirements:
                  maxItems: 100
                  type: array
                  description: What the node's labels must satisfy.
                  items:
                    type: object
                    required:
                      - key
                      - operator
                    properties:
                      key:
                        type: string
                        description: A node label.
                      operator:
                        type: string
                        enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          - Gt
                          - Lt
                          - Gte
                          - Lte
                        description: How the label's value relates to `values`.
                      values:
                        description: A set for In and NotIn; one integer for a comparison.
                        type: array
                        items:
                          type: string
                      minValues:
                        description: The fewest values of this label that a new node must be able to
                          choose from.
                        type: integer
                        minimum: 1
                        maximum: 50
                taints:
                  description: Put on the node. Pods must tolerate them.
                  type: array
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    properties:
                      key:
                        type: string
                        minLength: 1
                        description: The taint's key.
                      value:
                        description: Its value.
                        type: string
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                        description: What happens to pods that do not tolerate it.
                      timeAdded:
                        description: When it was added.
                        type: string
                        format: date-time
                startupTaints:
                  description: Put on the node for something else to remove. Pods need not
                    tolerate them.
                  type: array
                  items:
                    type: object
                    required:
                      - key
                      - effect
                    properties:
                      key:
                        type: string
                        minLength: 1
                        description: The taint's key.
                      value:
                        description: Its value.
                        type: string
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                        description: What happens to pods that do not tolerate it.
                      timeAdded:
                        description: When it was added.
                        type: string
                        format: date-time
                expireAfter:
                  default: 720h
                  description: The age at which the node is deleted, or `Never`.
                  type: string
                  pattern: ^(([0-9]+(s|m|h))+|Never)$
                terminationGracePeriod:
                  description: The longest that a drain may take. Without it there is no limit.
                  type: string
                  pattern: ^([0-9]+(s|m|h))+$
                resources:
                  description: What the node must have room for.
                  type: object
                  properties:
                    requests:
                      description: Quantities by resource name.
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf:
                          - type: integer
                          - type: string
                        pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
            status:
              type: object
              description: What has become of the request.
              properties:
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
                providerID:
                  description: The cloud's ID of the server, as on its Node.
                  type: string
                imageID:
                  description: The image that the server was made from.
                  type: string
                nodeName:
                  description: The Node, once it has registered.
                  type: string
                capacity:
                  description: The resources of the server type.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                allocatable:
                  description: The part of them expected to be free for pods.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                lastPodEventTime:
                  description: When a pod last came to the node or left it.
                  type: string
                  format: date-time
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    singular: nodepool
    categories:
      - karpenter
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.nodes
      additionalPrinterColumns:
        - name: NodeClass
          type: string
          jsonPath: .spec.template.spec.nodeClassRef.name
        - name: Nodes
          type: integer
          jsonPath: .status.nodes
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Hourly
          type: string
          jsonPath: .metadata.annotations.outboard\.dev/hourly-price
        - name: Month forecast
          type: string
          jsonPath: .metadata.annotations.outboard\.dev/month-forecast
        - name: Weight
          type: integer
          jsonPath: .spec.weight
          priority: 1
        - name: CPU
          type: string
          jsonPath: .status.resources.cpu
          priority: 1
        - name: Memory
          type: string
          jsonPath: .status.resources.memory
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: The kinds of node that the autoscaler may buy, its limits, and when
            it may remove them.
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
                - template
              description: A set of nodes that are bought for pending pods and removed when
                idle.
              properties:
                template:
                  type: object
                  required:
                    - spec
                  description: The nodes that the pool may buy.
                  properties:
                    metadata:
                      description: Labels and annotations of the nodes.
                      type: object
                      properties:
                        labels:
                          description: Put on each claim and its node.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Put on each claim and its node.
                          type: object
                          additionalProperties:
                            type: string
                    spec:
                      type: object
                      required:
                        - nodeClassRef
                        - requirements
                      description: What each claim starts from.
                      properties:
                        nodeClassRef:
                          type: object
                          required:
                            - group
                            - kind
                            - name
                          description: The class that says how servers are built.
                          properties:
                            group:
                              type: string
                              minLength: 1
                              description: API group of the class.
                            kind:
                              type: string
                              minLength: 1
                              description: Kind of the class.
                            name:
                              type: string
                              minLength: 1
                              description: Name of the class.
                        requirements:
                          maxItems: 100
                          type: array
                          description: What the node's labels must satisfy.
                          items:
                            type: object
                            required:
                              - key
                              - operator
                            properties:
                              key:
                                type: string
                                description: A node label.
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  - Gt
                                  - Lt
                                  - Gte
                                  - Lte
                                description: How the label's value relates to `values`.
                              values:
                                description: A set for In and NotIn; one integer for a comparison.
                                type: array
                                items:
                                  type: string
                              minValues:
                                description: The fewest values of this label that a new node must be able to
                                  choose from.
                                type: integer
                                minimum: 1
                                maximum: 50
                          x-kubernetes-validations:
                            - rule: self.all(each, each.operator != 'In' || (has(each.values) &&
                                size(each.values) > 0))
                              message: In needs one or more values
                            - rule: self.all(each, !(each.operator in ['Gt', 'Lt', 'Gte', 'Lte']) ||
                                (has(each.values) && size(each.values) == 1))
                              message: Gt, Lt, Gte and Lte need one integer
                            - rule: self.all(each, each.operator != 'In' || !has(each.minValues) ||
                                !has(each.values) || size(each.values) >=
                                each.minValues)
                              message: In needs at least minValues values
                            - rule: self.all(each, each.key != 'karpenter.sh/nodepool' && each.key !=
                                'kubernetes.io/hostname')
                              message: karpenter.sh/nodepool and kubernetes.io/hostname are reserved
                        taints:
                          description: Put on the node. Pods must tolerate them.
                          type: array
                          items:
                            type: object
                            required:
                              - key
                              - effect
                            properties:
                              key:
                                type: string
                                minLength: 1
                                description: The taint's key.
                              value:
                                description: Its value.
                                type: string
                              effect:
                                type: string
                                enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                description: What happens to pods that do not tolerate it.
                              timeAdded:
                                description: When it was added.
                                type: string
                                format: date-time
                        startupTaints:
                          description: Put on the node for something else to remove. Pods need not
                            tolerate them.
                          type: array
                          items:
                            type: object
                            required:
                              - key
                              - effect
                            properties:
                              key:
                                type: string
                                minLength: 1
                                description: The taint's key.
                              value:
                                description: Its value.
                                type: string
                              effect:
                                type: string
                                enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                description: What happens to pods that do not tolerate it.
                              timeAdded:
                                description: When it was added.
                                type: string
                                format: date-time
                        expireAfter:
                          default: 720h
                          description: The age at which the node is deleted, or `Never`.
                          type: string
                          pattern: ^(([0-9]+(s|m|h))+|Never)$
                        terminationGracePeriod:
                          description: The longest that a drain may take. Without it there is no limit.
                          type: string
                          pattern: ^([0-9]+(s|m|h))+$
                disruption:
                  description: When nodes are disrupted voluntarily.
                  default:
                    consolidateAfter: 0s
                  type: object
                  properties:
                    consolidationPolicy:
                      default: WhenEmptyOrUnderutilized
                      description: Which nodes may be removed or replaced to save money.
                      type: string
                      enum:
                        - WhenEmpty
                        - WhenEmptyOrUnderutilized
                        - Balanced
                    consolidateAfter:
                      default: 0s
                      description: How long a node's pods must stay the same before it is
                        consolidated, or `Never`.
                      type: string
                      pattern: ^(([0-9]+(s|m|h))+|Never)$
                    budgets:
                      default:
                        - nodes: 10%
                      description: Limits on disruption. The smallest that applies holds.
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          nodes:
                            default: 10%
                            description: "How many nodes may be disrupted at once: a number, or a
                              percentage, rounded up."
                            type: string
                            pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                          reasons:
                            description: The reasons that it limits. The default is all.
                            type: array
                            items:
                              type: string
                              enum:
                                - Underutilized
                                - Empty
                                - Drifted
                          schedule:
                            description: "When it begins to apply: a cron schedule in UTC."
                            type: string
                          duration:
                            description: For how long it then applies. Required with `schedule`.
                            type: string
                      x-kubernetes-validations:
                        - rule: self.all(each, has(each.schedule) == has(each.duration))
                          message: schedule and duration go together
                limits:
                  description: The most capacity that the pool may hold, by resource. `nodes`
                    counts servers.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                weight:
                  description: Pools are tried from the highest weight down.
                  type: integer
                  minimum: 1
                  maximum: 100
                  format: int32
                replicas:
                  description: A fixed number of nodes. Such a pool buys none for pods, and is not
                    consolidated.
                  type: integer
                  minimum: 0
                  format: int64
              x-kubernetes-validations:
                - rule: (!has(self.replicas) || !has(self.weight)) || (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().replicas) ||
                    !has(oldSelf.value().weight)))
                  message: a pool with replicas takes no weight
                  optionalOldSelf: true
                - rule: "(!has(self.replicas) || !has(self.limits) || size(self.limits) ==
                    ('nodes' in self.limits ? 1 : 0)) || (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().replicas) ||
                    !has(oldSelf.value().limits) || size(oldSelf.value().limits)
                    == ('nodes' in oldSelf.value().limits ? 1 : 0)))"
                  message: a pool with replicas can limit only nodes
                  optionalOldSelf: true
            status:
              type: object
              description: What the last pass found.
              properties:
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
                resources:
                  description: Summed capacity of the nodes that are not on their way out.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                nodes:
                  description: How many such nodes there are.
                  type: integer
                  format: int64
                nodeClassObservedGeneration:
                  description: The generation of the class that the last pass saw.
                  type: integer
                  format: int64
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeoverlays.karpenter.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeOverlay
    listKind: NodeOverlayList
    plural: nodeoverlays
    singular: nodeoverlay
    shortNames:
      - overlays
    categories:
      - karpenter
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Weight
          type: integer
          jsonPath: .spec.weight
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Changes the prices and resources of server types, as the autoscaler
            sees them.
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
                - requirements
              description: Prices and resources that the cloud does not know of.
              properties:
                requirements:
                  maxItems: 100
                  type: array
                  description: The offerings that it applies to, by their labels and their pool's.
                  items:
                    type: object
                    required:
                      - key
                      - operator
                    properties:
                      key:
                        type: string
                        description: A node label.
                      operator:
                        type: string
                        enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          - Gt
                          - Lt
                          - Gte
                          - Lte
                        description: How the label's value relates to `values`.
                      values:
                        description: A set for In and NotIn; one integer for a comparison.
                        type: array
                        items:
                          type: string
                  x-kubernetes-validations:
                    - rule: self.all(each, each.operator != 'In' || (has(each.values) &&
                        size(each.values) > 0))
                      message: In needs one or more values
                    - rule: self.all(each, !(each.operator in ['Gt', 'Lt', 'Gte', 'Lte']) ||
                        (has(each.values) && size(each.values) == 1))
                      message: Gt, Lt, Gte and Lte need one integer
                price:
                  description: The hourly price to plan with.
                  type: string
                  pattern: ^\d+(\.\d+)?$
                priceAdjustment:
                  description: A change to the hourly price, such as `+0.001` or `-10%`.
                  type: string
                  pattern: ^([+-]\d*\.?\d+|\+\d*\.?\d+%|-\d{1,2}(\.\d+)?%|-100%)$
                capacity:
                  description: Extended resources that these nodes will report.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                weight:
                  description: Where overlays overlap, the highest holds.
                  type: integer
                  minimum: 1
                  maximum: 10000
                  format: int32
              x-kubernetes-validations:
                - rule: (!has(self.price) || !has(self.priceAdjustment)) || (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().price) ||
                    !has(oldSelf.value().priceAdjustment)))
                  message: set price or priceAdjustment, not both
                  optionalOldSelf: true
            status:
              type: object
              description: Whether it is in use.
              properties:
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitybuffers.autoscaling.x-k8s.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,ServerSideApply=true
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: CapacityBuffer
    listKind: CapacityBufferList
    plural: capacitybuffers
    singular: capacitybuffer
    shortNames:
      - cb
    categories:
      - autoscaling
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Replicas
          type: integer
          jsonPath: .status.replicas
        - name: Held
          type: string
          jsonPath: .status.conditions[?(@.type=="Provisioning")].status
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: "Headroom: the autoscaler keeps room for this many more pods."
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
              description: Room to keep free for pods that do not exist yet.
              properties:
                podTemplateRef:
                  description: A PodTemplate that gives the shape of one spare pod.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Its name, in the buffer's namespace.
                scalableRef:
                  description: A workload whose pods give that shape instead.
                  type: object
                  required:
                    - kind
                    - name
                  properties:
                    apiGroup:
                      description: "`apps`."
                      type: string
                    kind:
                      type: string
                      minLength: 1
                      description: Deployment, StatefulSet or ReplicaSet.
                    name:
                      type: string
                      minLength: 1
                      description: Its name, in the buffer's namespace.
                replicas:
                  description: For how many pods room is kept.
                  type: integer
                  minimum: 0
                  format: int32
                percentage:
                  description: The same, as a share of the workload's replicas. With `replicas`,
                    the larger holds.
                  type: integer
                  minimum: 0
                  format: int32
                limits:
                  description: The most that the spare pods may request together.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$
                provisioningStrategy:
                  default: buffer.x-k8s.io/active-capacity
                  description: Only the default is supported.
                  type: string
              x-kubernetes-validations:
                - rule: (!has(self.podTemplateRef) || !has(self.scalableRef)) ||
                    (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().podTemplateRef) ||
                    !has(oldSelf.value().scalableRef)))
                  message: set podTemplateRef or scalableRef, not both
                  optionalOldSelf: true
                - rule: (!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)) ||
                    (oldSelf.hasValue() &&
                    !(!has(oldSelf.value().podTemplateRef) ||
                    has(oldSelf.value().replicas) ||
                    has(oldSelf.value().limits)))
                  message: podTemplateRef needs replicas or limits
                  optionalOldSelf: true
            status:
              type: object
              description: What the last pass found.
              properties:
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
                replicas:
                  description: For how many pods room is wanted.
                  type: integer
                  format: int32
                podTemplateRef:
                  description: The PodTemplate in use.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Its name, in the buffer's namespace.
                podTemplateGeneration:
                  description: Its generation.
                  type: integer
                  format: int64
                provisioningStrategy:
                  description: The strategy in use.
                  type: string
