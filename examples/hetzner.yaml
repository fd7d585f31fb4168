# One node, asked for by hand. The network is the stand-in's: on Hetzner, use your own, and add user data
# that joins the cluster, as in docs/hetzner.md.
apiVersion: karpenter.hetzner.cloud/v1
kind: HCloudNodeClass
metadata:
  name: default
spec:
  locations: [nbg1, fsn1]
  imageSelector:
    family: ubuntu
    version: '24.04'
  networkID: 4711
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: first-node
spec:
  nodeClassRef:
    group: karpenter.hetzner.cloud
    kind: HCloudNodeClass
    name: default
  requirements:
    - key: kubernetes.io/arch
      operator: In
      values: [amd64]
  resources:
    requests:
      cpu: '2'
      memory: 6Gi
  # Only pods that ask for this node run on it.
  taints:
    - key: example.com/first-node
      effect: NoSchedule
