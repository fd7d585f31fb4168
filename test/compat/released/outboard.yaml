version: 1
sweeps: { entitlements: 5m, hetzner-classes: 10m, autoscaler: 2m, hetzner-expiry: 10m, hetzner-servers: 4m, request-expiry: 10m, resync: 2h }
aws:
  concurrency: 20
  logRetentionDays: 14
  archiveDays: 3
  recordingDays: 7
  metrics: all
  kmsKeys: ['arn:aws:kms:eu-central-1:123456789012:key/1']
  vpc: { subnetIds: [subnet-1], securityGroupIds: [sg-1] }
  alarms: { email: ops@example.com, invocationsPerHour: 1000, launchesPerHour: 10 }
clusters:
  eu-1:
    clusterUid: 11111111-1111-4111-8111-111111111111
    operators: { coder: active, hetzner: active, instanceha: observe, kube-bind: active }
    kubeconfig: { ssm: /outboard/prod/clusters/eu-1/kubeconfig }
    kubeconfigs: { coder: { secretsManager: eu-1-coder } }
    forwarder: { signIn: keys, namespace: ops, serviceAccount: forwarder }
    upstreamLeases: { coder: [coder-system/leader] }
    disruptionPaused: false
    allowedHosts: ['*.example.com:5432']
    coder: { workspaceNamespaces: ['{namespace}-*'], serviceNamespaces: [databases] }
    hetzner:
      token: { ssm: /outboard/prod/clusters/eu-1/hcloud-token }
      clusterName: eu-prod
      endpoint: https://api.hetzner.cloud/v1
      project: main
      repair: true
      reserve: { cpu: 200m, memory: 200Mi, ephemeral-storage: 1Gi }
      steerPods: true
      maxHourlyPrice: 2.5
    instanceha: { agentConfigMap: agent, defaultImage: example.com/instanceha }
    kube-bind:
      namespacePrefix: tenant-
      prettyName: Example
      externalAddress: https://api.example.com
      externalCa: '-----BEGIN CERTIFICATE-----'
      externalServerName: api.example.com
  us:
    operators: { coder: active }
    eks: { name: us, region: us-east-1, server: 'https://us.example.com', certificateAuthorityData: Y2E= }
  edge:
    operators: { kube-bind: active }
    kubeconfig: { secretsManager: edge }
    forwarder: { issuer: 'https://issuer.example.com' }
