import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { settingsOf, type Config } from '../config/schema.ts';
import { isFields } from '../json.ts';
import type { Connection } from '../kube/connection.ts';
import { structuredLog } from '../logger.ts';
import { createHandler } from '../runtime/handler.ts';
import type { Operator } from '../runtime/operator.ts';
import type { Platform } from '../runtime/platform.ts';
import { connectFromAws, CredentialCache } from './clusters.ts';
import { Deployment } from './deployment.ts';
import { CloudWatchMetrics } from './metrics.ts';
import { deployedMiddleware } from './middleware.ts';
import { readPackaged } from './packaged.ts';
import { probe, probeRequestSchema, type ProbeReply } from './probe.ts';

type LambdaHandler = (event: unknown, context: Context) => Promise<SQSBatchResponse | ProbeReply>;

/** An operator as a Lambda function. Nothing is read or built until the first invocation. */
export function lambdaHandler(operator: Operator): LambdaHandler {
  let started: LambdaHandler | undefined;
  return async (event, context) => (started ??= start(operator))(event, context);
}

function start(operator: Operator): LambdaHandler {
  const { config, rights, settingsDigest } = readPackaged();
  const platform = deployedPlatform(operator, config);
  const handleBatch = createHandler(operator, platform);
  return async (event, context) => {
    try {
      const asked = probeRequestSchema.safeParse(event).data?.probe;
      if (asked) return { settingsDigest, checks: await probe(operator, platform, asked.cluster, rights) };
      return await handleBatch(asBatch(event), context);
    } finally {
      platform.metrics.flush();
    }
  };
}

/** `serverless invoke` sends one bare event, such as those in `events/samples`. */
const asBatch = (event: unknown): SQSEvent =>
  (isFields(event) && !('Records' in event)
    ? { Records: [{ messageId: 'invoked', body: JSON.stringify(event) }] }
    : event) as SQSEvent;

function deployedPlatform(
  { declaration }: Operator,
  config: Config,
): Platform & { metrics: CloudWatchMetrics } {
  const deployment = new Deployment();
  const { region, metricNamespace } = deployment.names;
  const credentials = new CredentialCache();
  const connections = new Map<string, Connection>();
  return {
    config,
    queue: deployment.queue(declaration.name),
    table: deployment.table,
    connect(cluster) {
      const caller = { family: declaration.family, region, credentials };
      const connection =
        connections.get(cluster) ?? connectFromAws(cluster, settingsOf(config, cluster) ?? {}, caller);
      connections.set(cluster, connection);
      return connection;
    },
    credential: (reference) => credentials.read(reference),
    middleware: deployedMiddleware(deployment),
    now: Date.now,
    log: structuredLog(),
    metrics: new CloudWatchMetrics(metricNamespace, config.aws.metrics),
  };
}
