import { randomUUID } from 'node:crypto';
import { passRequest, runWithMiddleware } from '../controller/pass.ts';
import { BREAKER_FRESH_MS } from '../isolation/breakers.ts';
import { recheckedBy } from '../isolation/parking.ts';
import { supervisePass } from '../isolation/supervise.ts';
import { describeKey } from '../operator/key.ts';
import { done, wait } from '../operator/outcome.ts';
import { attempt } from '../operator/stop.ts';
import { publishPass } from '../overview/publish.ts';
import { withFields } from '../util/telemetry.ts';
import type { Lease } from '../workqueue/lease.ts';
import type { KeyMessage } from '../workqueue/message.ts';
import { work, type PassResult } from '../workqueue/work.ts';
import type { BatchContext, ClusterAccess } from './batch-context.ts';
import { fanOut } from './inbox.ts';
import { isApiServer } from './recovery.ts';
import { isRoundTripKey, roundTripPass } from './round-trip.ts';

/** Time reserved at the end of each invocation for sending the timer and releasing the lease. */
const WRAP_UP_MS = 2000;
const GO_RESULTS = { done: 'success', wait: 'requeue_after', stalled: 'error', failed: 'error' };

/** Takes one message for one key through the queue's protocol. */
export async function workOnKey(
  batch: BatchContext,
  access: ClusterAccess,
  message: KeyMessage,
): Promise<void> {
  const { queue, table, now, metrics } = batch.platform;
  const { key } = message;
  const functionName = batch.operator.declaration.name;
  const deadline = now() + batch.remainingMs();
  const worker = { functionName, queue, table, now, random: Math.random, token: randomUUID, deadline };

  const handle = () => {
    const endpoint = recheckedBy(key);
    if (endpoint !== undefined) return work(worker, message, () => recheck(batch, access, endpoint));
    if (isRoundTripKey(key))
      return work(worker, message, () => roundTripPass(access.world.connection, message));
    if (!message.deferrals) batch.shares.note(key);
    const admit = () => batch.shares.admit(key, message);
    return work({ ...worker, admit }, message, (lease) => pass(batch, access, message, lease));
  };
  metrics.count('outboard_messages_total', { function: functionName, handled: await handle() });
}

async function pass(
  batch: BatchContext,
  { settings, world, breaker }: ClusterAccess,
  message: KeyMessage,
  lease: Lease,
): Promise<PassResult> {
  const { operator, platform } = batch;
  const { now, metrics, middleware } = platform;
  const { key, cause } = message;
  const labels = { function: operator.declaration.name };
  const log = withFields(platform.log, { ...labels, cluster: key.cluster, key: describeKey(key) });

  const startedAt = performance.now();
  const result = await supervisePass(batch.shares, breaker, { message, lease }, (supervisor) => {
    const [taps, timeLimitMs] = [
      [batch.reads.interceptor(key.cluster), supervisor],
      batch.remainingMs() - WRAP_UP_MS,
    ];
    return runWithMiddleware(
      passRequest({ operator, key, cause, lease, settings, world, taps, timeLimitMs, now, log, metrics }),
      middleware,
    );
  });
  const durationMs = Math.round(performance.now() - startedAt);

  const { outcome, changes, observed, parked, deferral } = result;
  const { type, ...why } = outcome;
  const isNewReason = !deferral && 'reason' in why && why.reason !== lease.history[0]?.reason;
  const news = changes.length > 0 || isNewReason;
  const isTrouble = type === 'failed' || type === 'stalled';
  const level = isTrouble && (news || (type === 'failed' && !parked)) ? 'warn' : news ? 'info' : 'debug';
  const explained = 'reason' in why ? { reason: why.reason, detail: why.message } : {};
  log[level]('pass ended', { cause, outcome: type, ...explained, changes, observed, durationMs });
  metrics.count('outboard_passes_total', { ...labels, outcome: type });
  metrics.observe('outboard_pass_duration_seconds', durationMs / 1000, labels);
  if (metrics.scraped) {
    // Dashboards that were made for the Go operators query these two.
    const controller = labels.function;
    metrics.count('controller_runtime_reconcile_total', { controller, result: GO_RESULTS[type] });
    metrics.scraped.distribute('controller_runtime_reconcile_time_seconds', durationMs / 1000, {
      controller,
    });
  }
  if (type === 'failed' && lease.failingSince > 0) {
    metrics.observe('outboard_failing_for_seconds', (now() - lease.failingSince) / 1000, labels);
  }
  const ended = { declaration: operator.declaration, key, lease, result, nowMs: now() };
  return { ...result, published: await publishPass(ended, platform.table, platform.history, log) };
}

/** The pass of the key that keeps the timer for all that are parked on an endpoint. */
async function recheck(
  batch: BatchContext,
  { breaker }: ClusterAccess,
  endpoint: string,
): Promise<PassResult> {
  const { cluster } = breaker.id;
  const { parking } = batch.shares.isolation;
  const outcome = await attempt(async () => {
    if (isApiServer(endpoint)) await breaker.outage();
    const next = await parking.recheck(
      isApiServer(endpoint) ? breaker.id : { cluster, endpoint },
      !isApiServer(endpoint),
    );
    if (next.type === 'wait') return wait(next.ms, 'BreakerOpen');
    // The delay lets every process see that the breaker has closed.
    const message = fanOut(cluster, { resync: true, recovered: endpoint });
    await batch.send([{ message, delayMs: BREAKER_FRESH_MS }]);
    return done;
  });
  // `gone` keeps the key out of `outboard status`.
  return { outcome, echoes: [], changes: [], gone: true };
}
