import type { ClusterSettings } from '../config/schema.ts';
import type { Interceptor, World } from '../effects/operation.ts';
import type { Key } from '../operator/key.ts';
import { isKindOperator, type Operator } from '../operator/operator.ts';
import { failed, type Outcome } from '../operator/outcome.ts';
import { attempt, outcomeOf } from '../operator/stop.ts';
import { SECOND } from '../util/duration.ts';
import { noMetrics, silentLog, type Log, type Metrics } from '../util/telemetry.ts';
import type { Lease } from '../workqueue/lease.ts';
import type { PassResult } from '../workqueue/work.ts';
import { ContextScope, newTrace } from './context.ts';
import { passOverObject, type Ending, type Stages } from './object-pass.ts';
import { hasLasted, PassingErrors } from './passing-errors.ts';
import { EffectLimiter } from './repeated-effects.ts';

const EXIT_STAGE_MS = 4000;
const OUT_OF_TIME = 'the pass ran out of time';

export interface PassRequest {
  operator: Operator;
  key: Key;
  /** What woke it, for people. The reconciler never sees it. */
  cause: string;
  /** The key's table item before this pass, when it runs from the queue. */
  lease?: Lease;
  settings: ClusterSettings;
  world: World;
  /** The interceptors; the first is the outermost. `outboard/testing` promises this name. */
  taps: readonly Interceptor[];
  /** No call is made later than this many milliseconds from now. */
  timeLimitMs: number;
  now(): number;
  random(): number;
  log: Log;
  metrics: Metrics;
}

type RequestOptions = Pick<PassRequest, 'operator' | 'key' | 'cause' | 'settings' | 'world'> &
  Partial<PassRequest>;

/** Fills in the real clock, the function's timeout, and no log or metrics. */
export const passRequest = (options: RequestOptions): PassRequest => ({
  taps: [],
  timeLimitMs: options.operator.declaration.timeoutSeconds * SECOND,
  now: Date.now,
  random: Math.random,
  log: silentLog,
  metrics: noMetrics,
  ...options,
});

/** Wraps passes, to hold them back, turn them into plans or record them. It must not throw. */
export type PassMiddleware = (
  request: PassRequest,
  next: (request: PassRequest) => Promise<PassResult>,
) => Promise<PassResult>;

/** One pass, from the first read to the saved status. It needs no queue, and never throws. */
export async function runPass(request: PassRequest): Promise<PassResult> {
  const { operator, key, timeLimitMs } = request;
  const [errors, limiter] = [new PassingErrors(), new EffectLimiter(request)];
  const taps = [errors, limiter.observer, ...request.taps, limiter];
  const options = { ...request, cluster: key.cluster, taps };
  const trace = newTrace();
  const [main, exit] = [new ContextScope(options, trace), new ContextScope(options, trace)];

  const timers = [setTimeout(() => exit.runner.abort(OUT_OF_TIME), timeLimitMs)];
  const outOfTime = new Promise<Outcome>((resolve) => {
    const giveUp = (): void => {
      main.runner.abort(OUT_OF_TIME);
      // A moment for the reconciler to note which step it was in.
      timers.push(setTimeout(() => resolve(failed('Timeout', OUT_OF_TIME)), 50));
    };
    timers.push(setTimeout(giveUp, timeLimitMs - Math.min(EXIT_STAGE_MS, timeLimitMs / 4)));
  });

  const stages: Stages = {
    trace,
    context: (beforeWrite) => main.context(beforeWrite),
    readAhead: (read) => main.readAhead(read),
    async reconcile(run) {
      const outcome = await Promise.race([attempt(run).finally(() => main.earlyReadsEnded()), outOfTime]);
      await main.runner.close();
      return outcome;
    },
    exit: exit.context(),
    limitEffects: (object) => limiter.watch(object),
    refusedEffect: () => limiter.refusal,
    isPassingError: (outcome, object) =>
      errors.met(object) &&
      // As a computation, the answer goes into recordings.
      !exit.runner.compute({
        source: 'clock',
        purpose: 'whether the error has lasted',
        run: () => hasLasted(outcome, request.lease, request.now()),
      }),
  };

  let ending: Ending;
  try {
    ending = isKindOperator(operator)
      ? await passOverObject(operator, key, stages)
      : { outcome: await stages.reconcile(() => operator.reconcile(stages.context())) };
  } catch (error) {
    ending = { outcome: outcomeOf(error) };
  }
  await Promise.all([main.runner.close(), exit.runner.close()]);
  timers.forEach(clearTimeout);
  await limiter.save();
  return { ...ending, ...trace };
}

export function runWithMiddleware(
  request: PassRequest,
  middleware: readonly PassMiddleware[],
): Promise<PassResult> {
  const [first, ...rest] = middleware;
  return first ? first(request, (next) => runWithMiddleware(next, rest)) : runPass(request);
}
