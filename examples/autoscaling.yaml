# A pool, and a Deployment that no node can take yet. The class `default` is in hetzner.yaml.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: workers
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.hetzner.cloud
        kind: HCloudNodeClass
        name: default
      requirements:
        - key: karpenter.hetzner.cloud/cpu-type
          operator: In
          values: [shared]
      # Only pods that ask for these nodes run on them.
      taints:
        - key: example.com/workers
          effect: NoSchedule
  limits:
    cpu: '64'
  disruption:
    consolidateAfter: 30s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
spec:
  replicas: 6
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      nodeSelector:
        karpenter.sh/nodepool: workers
      tolerations:
        - key: example.com/workers
          operator: Exists
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 2
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: web }
      containers:
        - name: web
          image: nginx
          resources:
            requests: { cpu: '1', memory: 1Gi }
