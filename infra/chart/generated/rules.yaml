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
          - ''
        resources:
          - configmaps
        resourceNames:
          - outboard-driver
        verbs:
          - create
          - get
          - patch
      - apiGroups:
          - ''
        resources:
          - events
        verbs:
          - create
      - apiGroups:
          - ''
        resources:
          - namespaces
        verbs:
          - get
      - apiGroups:
          - ''
        resources:
          - namespaces
        resourceNames:
          - kube-system
        verbs:
          - get
      - apiGroups:
          - ''
        resources:
          - persistentvolumeclaims
        verbs:
          - create
          - delete
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - ''
        resources:
          - pods
        verbs:
          - create
          - delete
          - get
          - list
          - patch
          - update
          - watch
      - apiGroups:
          - ''
        resources:
          - secrets
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ''
        resources:
          - serviceaccounts
        verbs:
          - create
          - delete
          - get
          - patch
      - apiGroups:
          - ''
        resources:
          - services/proxy
        verbs:
          - create
          - delete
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
          - coder.com
        resources:
          - codercontrolplanes
        verbs:
          - get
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
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - list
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
    forwarder:
      - apiGroups:
          - ''
        resources:
          - secrets
        verbs:
          - list
          - watch
      - apiGroups:
          - ''
        resources:
          - serviceaccounts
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
