import type { Context } from 'aws-lambda';
import { settingsOf } from '../../../config/lookup.ts';
import { createHandler } from '../../../dispatch/handler.ts';
import type { Middleware } from '../../../dispatch/middleware.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import { loadOperators, withOperators, type Addition } from '../../../operator/assemble.ts';
import type { Operator } from '../../../operator/operator.ts';
import { tableHistory } from '../../../overview/table-history.ts';
import { OutboardError } from '../../../util/errors.ts';
import { isJsonObject } from '../../../util/json.ts';
import { CredentialCache } from '../credentials/cache.ts';
import { probeRequestSchema, type ProbeReply } from '../stage/probe-format.ts';
import { settingsDigest } from '../stage/published.ts';
import { admitBySettings, refreshForDirectCalls } from './admission.ts';
import { connectionsOf } from './connections.ts';
import { deployedMiddleware } from './middleware.ts';
import { answerRoundTrips } from './round-trip.ts';
import { servicesOf, type Services } from './services.ts';

type LambdaHandler = (event: unknown, context: Context) => Promise<unknown>;

/** An operator as a Lambda function. Nothing is read or built until the first invocation. */
export function lambdaHandler(operator: Operator): LambdaHandler {
  let started: LambdaHandler | undefined;
  return async (event, context) => (started ??= start(operator))(event, context);
}

/** The function of this name among a project's operators. */
export function lambdaHandlerNamed(name: string, operators: readonly Addition[]): LambdaHandler {
  let started: Promise<LambdaHandler> | undefined;
  const load = async (): Promise<LambdaHandler> => {
    const own = withOperators([], operators).filter((each) =>
      each.declarations.some((it) => it.name === name),
    );
    const operator = (await loadOperators(own)).find(({ declaration }) => declaration.name === name);
    if (!operator) throw new OutboardError(`no operator has a function named ${name}`);
    return start(operator);
  };
  return async (event, context) => (await (started ??= load()))(event, context);
}

function start(operator: Operator): LambdaHandler {
  const services = servicesOf(operator.declaration.name);
  const platform = platformOf(operator, services);
  if (services.local) {
    return async (event, context) =>
      (await import('./invoke-local.ts')).invokeLocally(operator, platform, event, context);
  }

  return createHandler(operator, platform, [
    answerProbes(operator, services),
    refreshForDirectCalls(services.settings),
    answerQuestions(operator, platform),
    answerRoundTrips(platform, services.deployment),
    admitBySettings(services.settings, services.queue),
  ]);
}

/** Answers `outboard doctor`. A new platform makes it test the stored credentials, not the cached ones. */
const answerProbes = (operator: Operator, services: Services): Middleware => ({
  async before({ event, context: { log } }): Promise<ProbeReply | undefined> {
    const cluster = probeRequestSchema.safeParse(event).data?.probe.cluster;
    if (cluster === undefined) return undefined;
    const { settings } = services;
    const platform = platformOf(operator, { ...services, log });
    const { probe } = await import('./probe.ts');
    const checks = await probe({ ...services, operator, platform, cluster });
    platform.connect(cluster).close();
    // Middy skips the rest of the chain after an early answer.
    services.metrics.flush();
    const clusterDigest = settingsDigest(settingsOf(settings.config, cluster) ?? {});
    return { settingsDigest: settings.digest, clusterDigest, checks };
  },
});

/** Answers `outboard why` and the console, which have no credentials for the cluster themselves. */
const answerQuestions = (operator: Operator, platform: Platform): Middleware => ({
  async before({ event }) {
    if (!isJsonObject(event) || !('inspect' in event)) return undefined;
    return (await import('./inspect.ts')).answerInvocation(operator, platform, event);
  },
});

function platformOf({ declaration: { family } }: Operator, services: Services): Platform {
  const { settings, queue, table, log, metrics, deployment } = services;
  const credentials = new CredentialCache(() => Object.keys(settings.config.clusters).length);
  return {
    get config() {
      return settings.config;
    },
    queue,
    table,
    history: tableHistory(table),
    log,
    metrics,
    connect: connectionsOf(() => settings.config, { family, region: deployment.names.region, credentials }),
    credential: (reference) => credentials.read(reference),
    middleware: deployedMiddleware(deployment),
    now: Date.now,
  };
}
