# `npx serverless deploy --stage prod` deploys everything; docs/deploying.md is the guide.
#
# Settings belong in outboard.yaml. From it and from each function's declaration.ts, the plugin gives
# every function below a rule on the bus, a queue, a dead-letter queue, a role and alarms (infra/stack).
# It leaves out the operators that no cluster uses.
service: outboard

plugins:
  - ./infra/plugin.cjs

provider:
  name: aws
  stage: ${opt:stage, env:OUTBOARD_STAGE, 'dev'}
  region: ${opt:region, env:AWS_REGION, env:AWS_DEFAULT_REGION, 'us-east-1'}
  runtime: nodejs24.x
  architecture: arm64
  deploymentMethod: direct
  versionFunctions: false
  environment:
    OUTBOARD_STAGE: ${sls:stage}

# Each zip holds the function's bundle and nothing else.
package:
  individually: true
  excludeDevDependencies: false
  patterns: ['!**']

# Each of `sweeps` is a scheduled rule. `sweeps` in outboard.yaml overrides these intervals.
functions:
  coder-control-plane:
    handler: functions/coder/control-plane/handler.handler
    sweeps: { entitlements: 2m, resync: 1h }

  coder-provisioner:
    handler: functions/coder/provisioner/handler.handler
    sweeps: { entitlements: 2m, resync: 1h }

  coder-workspace-proxy:
    handler: functions/coder/workspace-proxy/handler.handler
    sweeps: { resync: 1h }

  hetzner-node-class:
    handler: functions/hetzner/node-class/handler.handler
    sweeps: { hetzner-classes: 5m, resync: 1h }

  hetzner-node-claim:
    handler: functions/hetzner/node-claim/handler.handler
    sweeps: { autoscaler: 1m, hetzner-expiry: 5m, resync: 1h }

  hetzner-sweep:
    handler: functions/hetzner/sweep/handler.handler
    sweeps: { hetzner-servers: 2m, resync: 1h }

  hetzner-node-pool:
    handler: functions/hetzner/node-pool/handler.handler
    sweeps: { autoscaler: 1m, resync: 1h }

  hetzner-autoscaler:
    handler: functions/hetzner/autoscaler/handler.handler
    sweeps: { autoscaler: 1m, resync: 1h }

  instanceha:
    handler: functions/instanceha/instanceha/handler.handler
    sweeps: { resync: 1h }

  kube-bind-request:
    handler: functions/kube-bind/request/handler.handler
    sweeps: { request-expiry: 5m, resync: 1h }

  kube-bind-export-req:
    handler: functions/kube-bind/export-request/handler.handler
    sweeps: { request-expiry: 5m, resync: 1h }

  kube-bind-export:
    handler: functions/kube-bind/export/handler.handler
    sweeps: { resync: 1h }

  kube-bind-namespace:
    handler: functions/kube-bind/service-namespace/handler.handler
    sweeps: { resync: 1h }

  kube-bind-binding:
    handler: functions/kube-bind/cluster-binding/handler.handler
    sweeps: { resync: 1h }

  heartbeat:
    handler: functions/heartbeat/handler.handler
    sweeps: { silence: 1m }
