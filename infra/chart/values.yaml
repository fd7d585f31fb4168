# forwarder: send changes to the functions on AWS. run: do all the work here, with no AWS.
mode: forwarder

# This cluster's name in outboard.yaml. Required.
cluster: ''

# The operators to watch for and to grant permissions to. Empty means all.
operators: []

# Settings that need permissions of their own, such as OPERATOR.SETTING. Those true in run.settings count too.
enable: []

# Your own operators: their watches, permissions and CRDs. `outboard cluster values` writes this.
custom: []

# The event bus, outboard-STAGE, and its region. Required for the forwarder.
bus: ''
region: ''

# How the pod signs in to AWS. With neither, it relies on EKS Pod Identity.
aws:
  # A role to assume by web identity; on EKS that is IRSA.
  roleArn: ''
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  keysSecret: ''

run:
  # This cluster's section of outboard.yaml.
  settings: {}
  # A Secret whose entries become environment variables, such as HCLOUD_TOKEN.
  envSecret: ''
  # Drive the cluster even if another Outboard does. It applies at every start of a pod.
  takeOver: false

functions:
  # The group outboard:OPERATOR always has that operator's permissions; EKS access entries name it.
  # Outside EKS the functions need a token. shared: one service account for all. each: one per operator.
  serviceAccounts: none

crds:
  # For clusters without the CRDs of the operators that Outboard replaces. They outlive the release.
  install: false

image:
  repository: outboard
  # The chart's appVersion, when empty.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

serviceAccount:
  # The forwarder's role on AWS trusts this name.
  name: outboard-forwarder
  annotations: {}

replicas: 2
# When empty: 96Mi requested and 256Mi at most for the forwarder, 256Mi and 1Gi for run.
resources: {}
extraEnv: []
podAnnotations: {}
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
# When empty: replicas prefer different nodes, and nodes that Outboard does not manage.
affinity: {}
