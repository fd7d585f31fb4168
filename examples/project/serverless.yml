# The plugin adds a function for each operator in operators/index.ts, with its rule, queues, role and alarms.
service: outboard

plugins:
  - outboard/serverless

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
