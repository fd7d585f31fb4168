# Generated from the declarations by `npm run chart`. Do not edit.
election:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - create
      - update
operators:
  coder:
    functions:
      - apiGroups:
          - ""
        resources:
          - configmaps
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-driver
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-history-0
          - outboard-history-1
          - outboard-history-2
          - outboard-history-3
          - outboard-history-4
          - outboard-history-5
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - events
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - namespaces
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - namespaces
        resourceNames:
          - kube-system
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - persistentvolumeclaims
        verbs:
          - create
          - delete
          - deletecollection
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - create
          - delete
          - deletecollection
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - ""
        resources:
          - pods/portforward
        verbs:
          - create
          - get
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - serviceaccounts
        verbs:
          - create
          - delete
          - get
          - list
          - patch
      - apiGroups:
          - ""
        resources:
          - services
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - services/proxy
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - codercontrolplanes.coder.com
        verbs:
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - coderprovisioners.coder.com
        verbs:
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - coderworkspaceproxies.coder.com
        verbs:
          - get
      - apiGroups:
          - apps
        resources:
          - deployments
        verbs:
          - create
          - delete
          - deletecollection
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - autoscaling
        resources:
          - horizontalpodautoscalers
        verbs:
          - list
      - apiGroups:
          - coder.com
        resources:
          - codercontrolplanes
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - coder.com
        resources:
          - codercontrolplanes/finalizers
        verbs:
          - update
      - apiGroups:
          - coder.com
        resources:
          - codercontrolplanes/status
        verbs:
          - patch
      - apiGroups:
          - coder.com
        resources:
          - coderprovisioners
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - coder.com
        resources:
          - coderprovisioners/finalizers
        verbs:
          - update
      - apiGroups:
          - coder.com
        resources:
          - coderprovisioners/status
        verbs:
          - patch
      - apiGroups:
          - coder.com
        resources:
          - coderworkspaceproxies
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - coder.com
        resources:
          - coderworkspaceproxies/finalizers
        verbs:
          - update
      - apiGroups:
          - coder.com
        resources:
          - coderworkspaceproxies/status
        verbs:
          - patch
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - list
      - apiGroups:
          - discovery.k8s.io
        resources:
          - endpointslices
        verbs:
          - list
      - apiGroups:
          - gateway.networking.k8s.io
        resources:
          - httproutes
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - networking.k8s.io
        resources:
          - ingresses
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        verbs:
          - create
          - delete
          - get
          - list
          - patch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - roles
        verbs:
          - create
          - delete
          - get
          - list
          - patch
    features: {}
    forwarder:
      - apiGroups:
          - ""
        resources:
          - configmaps
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - serviceaccounts
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - services
        verbs:
          - list
          - watch
      - apiGroups:
          - apps
        resources:
          - deployments
        verbs:
          - list
          - watch
      - apiGroups:
          - coder.com
        resources:
          - codercontrolplanes
        verbs:
          - list
          - watch
      - apiGroups:
          - coder.com
        resources:
          - coderprovisioners
        verbs:
          - list
          - watch
      - apiGroups:
          - coder.com
        resources:
          - coderworkspaceproxies
        verbs:
          - list
          - watch
      - apiGroups:
          - gateway.networking.k8s.io
        resources:
          - httproutes
        verbs:
          - list
          - watch
      - apiGroups:
          - networking.k8s.io
        resources:
          - ingresses
        verbs:
          - list
          - watch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        verbs:
          - list
          - watch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - roles
        verbs:
          - list
          - watch
    forwarderFeatures: {}
  hetzner:
    functions:
      - apiGroups:
          - ""
        resources:
          - configmaps
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-autoscaler
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-driver
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-hetzner-garbage
        verbs:
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-hetzner-spend
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-history-0
          - outboard-history-1
          - outboard-history-2
          - outboard-history-3
          - outboard-history-4
          - outboard-history-5
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - events
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - namespaces
        verbs:
          - list
      - apiGroups:
          - ""
        resources:
          - namespaces
        resourceNames:
          - kube-system
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - nodes
        verbs:
          - delete
          - get
          - list
          - patch
      - apiGroups:
          - ""
        resources:
          - persistentvolumeclaims
        verbs:
          - get
          - list
      - apiGroups:
          - ""
        resources:
          - persistentvolumes
        verbs:
          - list
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - delete
          - get
          - list
      - apiGroups:
          - ""
        resources:
          - pods/eviction
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - podtemplates
        verbs:
          - list
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - hcloudnodeclasses.karpenter.hetzner.cloud
        verbs:
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - nodeclaims.karpenter.sh
        verbs:
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - nodepools.karpenter.sh
        verbs:
          - get
      - apiGroups:
          - apps
        resources:
          - daemonsets
        verbs:
          - list
      - apiGroups:
          - apps
        resources:
          - deployments
        verbs:
          - list
      - apiGroups:
          - apps
        resources:
          - replicasets
        verbs:
          - list
      - apiGroups:
          - apps
        resources:
          - statefulsets
        verbs:
          - list
      - apiGroups:
          - autoscaling.x-k8s.io
        resources:
          - capacitybuffers
        verbs:
          - get
          - list
      - apiGroups:
          - autoscaling.x-k8s.io
        resources:
          - capacitybuffers/status
        verbs:
          - patch
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - list
      - apiGroups:
          - karpenter.hetzner.cloud
        resources:
          - hcloudnodeclasses
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - karpenter.hetzner.cloud
        resources:
          - hcloudnodeclasses/finalizers
        verbs:
          - update
      - apiGroups:
          - karpenter.hetzner.cloud
        resources:
          - hcloudnodeclasses/status
        verbs:
          - patch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeclaims
        verbs:
          - create
          - delete
          - get
          - list
          - patch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeclaims/finalizers
        verbs:
          - update
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeclaims/status
        verbs:
          - patch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeoverlays
        verbs:
          - get
          - list
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeoverlays/status
        verbs:
          - patch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodepools
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodepools/finalizers
        verbs:
          - update
      - apiGroups:
          - karpenter.sh
        resources:
          - nodepools/status
        verbs:
          - patch
      - apiGroups:
          - policy
        resources:
          - poddisruptionbudgets
        verbs:
          - list
      - apiGroups:
          - storage.k8s.io
        resources:
          - csinodes
        verbs:
          - list
      - apiGroups:
          - storage.k8s.io
        resources:
          - storageclasses
        verbs:
          - list
      - apiGroups:
          - storage.k8s.io
        resources:
          - volumeattachments
        verbs:
          - list
    features:
      hetzner.steerPods:
        - apiGroups:
            - ""
          resources:
            - pods
          verbs:
            - patch
    forwarder:
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - nodes
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - list
          - watch
      - apiGroups:
          - autoscaling.x-k8s.io
        resources:
          - capacitybuffers
        verbs:
          - list
          - watch
      - apiGroups:
          - karpenter.hetzner.cloud
        resources:
          - hcloudnodeclasses
        verbs:
          - list
          - watch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeclaims
        verbs:
          - list
          - watch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodeoverlays
        verbs:
          - list
          - watch
      - apiGroups:
          - karpenter.sh
        resources:
          - nodepools
        verbs:
          - list
          - watch
    forwarderFeatures:
      hetzner.steerPods:
        - apiGroups:
            - ""
          resources:
            - configmaps
          resourceNames:
            - outboard-round-trip
          verbs:
            - list
            - watch
  instanceha:
    functions:
      - apiGroups:
          - ""
        resources:
          - configmaps
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-driver
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-history-0
          - outboard-history-1
          - outboard-history-2
          - outboard-history-3
          - outboard-history-4
          - outboard-history-5
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - events
        verbs:
          - create
          - patch
      - apiGroups:
          - ""
        resources:
          - namespaces
        resourceNames:
          - kube-system
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - get
          - list
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - serviceaccounts
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - services
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - instancehas.instanceha.openstack.org
        verbs:
          - get
      - apiGroups:
          - apps
        resources:
          - deployments
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - autoscaling
        resources:
          - horizontalpodautoscalers
        verbs:
          - list
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - list
      - apiGroups:
          - dataplane.openstack.org
        resources:
          - openstackdataplanenodesets
        verbs:
          - get
          - list
      - apiGroups:
          - instanceha.openstack.org
        resources:
          - instancehas
        verbs:
          - get
          - list
          - patch
      - apiGroups:
          - instanceha.openstack.org
        resources:
          - instancehas/finalizers
        verbs:
          - update
      - apiGroups:
          - instanceha.openstack.org
        resources:
          - instancehas/status
        verbs:
          - patch
      - apiGroups:
          - k8s.cni.cncf.io
        resources:
          - network-attachment-definitions
        verbs:
          - get
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - roles
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - topology.openstack.org
        resources:
          - topologies
        verbs:
          - get
          - list
          - patch
    features: {}
    forwarder:
      - apiGroups:
          - ""
        resources:
          - configmaps
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - serviceaccounts
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - services
        verbs:
          - list
          - watch
      - apiGroups:
          - apps
        resources:
          - deployments
        verbs:
          - list
          - watch
      - apiGroups:
          - dataplane.openstack.org
        resources:
          - openstackdataplanenodesets
        verbs:
          - list
          - watch
      - apiGroups:
          - instanceha.openstack.org
        resources:
          - instancehas
        verbs:
          - list
          - watch
      - apiGroups:
          - k8s.cni.cncf.io
        resources:
          - network-attachment-definitions
        verbs:
          - list
          - watch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        verbs:
          - list
          - watch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - roles
        verbs:
          - list
          - watch
      - apiGroups:
          - topology.openstack.org
        resources:
          - topologies
        verbs:
          - list
          - watch
    forwarderFeatures: {}
  kube-bind:
    functions:
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-driver
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-history-0
          - outboard-history-1
          - outboard-history-2
          - outboard-history-3
          - outboard-history-4
          - outboard-history-5
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ""
        resources:
          - events
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - namespaces
        verbs:
          - create
          - get
          - list
          - patch
      - apiGroups:
          - ""
        resources:
          - namespaces
        resourceNames:
          - kube-system
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - create
          - delete
          - get
          - list
          - patch
          - watch
      - apiGroups:
          - ""
        resources:
          - serviceaccounts
        verbs:
          - create
          - get
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - bindableresourcesrequests.kube-bind.io
        verbs:
          - get
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - list
      - apiGroups:
          - kube-bind.io
        resources:
          - apiserviceexportrequests
        verbs:
          - create
          - delete
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - apiserviceexports
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - apiserviceexports/status
        verbs:
          - get
          - patch
          - update
      - apiGroups:
          - kube-bind.io
        resources:
          - apiserviceexporttemplates
        verbs:
          - get
      - apiGroups:
          - kube-bind.io
        resources:
          - apiservicenamespaces
        verbs:
          - create
          - delete
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - bindableresourcesrequests
        verbs:
          - delete
          - get
          - list
          - patch
      - apiGroups:
          - kube-bind.io
        resources:
          - bindableresourcesrequests/finalizers
        verbs:
          - update
      - apiGroups:
          - kube-bind.io
        resources:
          - bindableresourcesrequests/status
        verbs:
          - patch
      - apiGroups:
          - kube-bind.io
        resources:
          - boundschemas
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - boundschemas/status
        verbs:
          - get
          - list
          - patch
          - update
      - apiGroups:
          - kube-bind.io
        resources:
          - clusterbindings
        verbs:
          - create
          - get
          - list
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - clusterbindings/status
        verbs:
          - get
          - patch
          - update
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - clusterroles
        verbs:
          - create
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - clusterroles
        resourceNames:
          - kube-binder
        verbs:
          - get
          - patch
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        verbs:
          - create
      - apiGroups:
          - rbac.authorization.k8s.io
        resources:
          - rolebindings
        resourceNames:
          - kube-binder
        verbs:
          - get
          - patch
    features:
      kube-bind.exports:
        - apiGroups:
            - ""
          resources:
            - configmaps
          resourceNames:
            - outboard-driver
          verbs:
            - create
            - get
            - patch
        - apiGroups:
            - ""
          resources:
            - events
          verbs:
            - create
        - apiGroups:
            - ""
          resources:
            - namespaces
          verbs:
            - create
            - delete
            - get
            - patch
        - apiGroups:
            - ""
          resources:
            - namespaces
          resourceNames:
            - kube-system
          verbs:
            - get
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          verbs:
            - get
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          resourceNames:
            - apiserviceexportrequests.kube-bind.io
          verbs:
            - get
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          resourceNames:
            - apiserviceexports.kube-bind.io
          verbs:
            - get
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          resourceNames:
            - apiservicenamespaces.kube-bind.io
          verbs:
            - get
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          resourceNames:
            - clusterbindings.kube-bind.io
          verbs:
            - get
        - apiGroups:
            - coordination.k8s.io
          resources:
            - leases
          verbs:
            - list
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexportrequests
          verbs:
            - delete
            - get
            - list
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexportrequests/finalizers
          verbs:
            - update
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexportrequests/status
          verbs:
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexports
          verbs:
            - create
            - get
            - list
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexports/finalizers
          verbs:
            - update
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexports/status
          verbs:
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexporttemplates
          verbs:
            - get
            - list
        - apiGroups:
            - kube-bind.io
          resources:
            - apiservicenamespaces
          verbs:
            - create
            - delete
            - get
            - list
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiservicenamespaces/finalizers
          verbs:
            - update
        - apiGroups:
            - kube-bind.io
          resources:
            - apiservicenamespaces/status
          verbs:
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - boundschemas
          verbs:
            - create
            - delete
            - get
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - clusterbindings
          verbs:
            - get
            - list
            - patch
        - apiGroups:
            - kube-bind.io
          resources:
            - clusterbindings/finalizers
          verbs:
            - update
        - apiGroups:
            - kube-bind.io
          resources:
            - clusterbindings/status
          verbs:
            - patch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - clusterrolebindings
          verbs:
            - create
            - delete
            - get
            - list
            - patch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - clusterroles
          verbs:
            - bind
            - create
            - delete
            - escalate
            - get
            - list
            - patch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - rolebindings
          verbs:
            - create
            - delete
            - get
            - list
            - patch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - roles
          verbs:
            - bind
            - create
            - delete
            - escalate
            - get
            - list
            - patch
    forwarder:
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - outboard-round-trip
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - namespaces
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - secrets
        verbs:
          - list
          - watch
      - apiGroups:
          - kube-bind.io
        resources:
          - bindableresourcesrequests
        verbs:
          - list
          - watch
    forwarderFeatures:
      kube-bind.exports:
        - apiGroups:
            - ""
          resources:
            - configmaps
          resourceNames:
            - outboard-round-trip
          verbs:
            - list
            - watch
        - apiGroups:
            - ""
          resources:
            - namespaces
          verbs:
            - list
            - watch
        - apiGroups:
            - apiextensions.k8s.io
          resources:
            - customresourcedefinitions
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexportrequests
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexports
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiserviceexporttemplates
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - apiservicenamespaces
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - boundschemas
          verbs:
            - list
            - watch
        - apiGroups:
            - kube-bind.io
          resources:
            - clusterbindings
          verbs:
            - list
            - watch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - clusterrolebindings
          verbs:
            - list
            - watch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - clusterroles
          verbs:
            - list
            - watch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - rolebindings
          verbs:
            - list
            - watch
        - apiGroups:
            - rbac.authorization.k8s.io
          resources:
            - roles
          verbs:
            - list
            - watch
