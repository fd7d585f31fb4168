import type { Context, SQSEvent } from 'aws-lambda';
import { settingsOf } from '../config/lookup.ts';
import type { Connection } from '../kube/connection.ts';
import { createHandler } from '../runtime/handler.ts';
import type { Operator } from '../runtime/operator.ts';
import type { Platform } from '../runtime/platform.ts';
import { asBatch } from './batch.ts';
import { connectFromAws, CredentialCache } from './clusters.ts';
import { deployedMiddleware } from './middleware.ts';
import { probeRequestSchema, type ProbeReply } from './probe-format.ts';
import { servicesOf, type Services } from './services.ts';

type LambdaHandler = (event: unknown, context: Context) => Promise<unknown>;

/** An operator as a Lambda function. Nothing is read or built until the first invocation. */
export function lambdaHandler(operator: Operator): LambdaHandler {
  let started: LambdaHandler | undefined;
  return async (event, context) => (started ??= start(operator))(event, context);
}

function start(operator: Operator): LambdaHandler {
  const services = servicesOf(operator.declaration.name);
  const platform = platformOf(operator, services);
  if (services.local) {
    return async (event, context) =>
      (await import('./invoke-local.ts')).invokeLocally(operator, platform, event, context);
  }

  const handleBatch = createHandler(operator, platform);
  return async (event, context) => {
    const asked = probeRequestSchema.safeParse(event).data?.probe;
    try {
      return await (asked
        ? answerProbe(operator, services, asked.cluster)
        : handleBatch(asBatch(event) as SQSEvent, context));
    } finally {
      services.metrics.flush();
    }
  };
}

/** On a platform of its own, so that it tests the credentials that are stored now, not those in memory. */
async function answerProbe(operator: Operator, services: Services, cluster: string): Promise<ProbeReply> {
  const platform = platformOf(operator, services);
  const { probe } = await import('./probe.ts');
  const checks = await probe({ ...services, operator, platform, cluster });
  platform.connect(cluster).close();
  return { settingsDigest: services.settingsDigest, checks };
}

function platformOf({ declaration: { family } }: Operator, services: Services): Platform {
  const { config, queue, table, log, metrics, deployment } = services;
  const caller = { family, region: deployment.names.region, credentials: new CredentialCache() };
  const connections = new Map<string, Connection>();
  return {
    config,
    queue,
    table,
    log,
    metrics,
    connect(cluster) {
      const connection =
        connections.get(cluster) ?? connectFromAws(cluster, settingsOf(config, cluster) ?? {}, caller);
      connections.set(cluster, connection);
      return connection;
    },
    credential: (reference) => caller.credentials.read(reference),
    middleware: deployedMiddleware(deployment),
    now: Date.now,
  };
}
