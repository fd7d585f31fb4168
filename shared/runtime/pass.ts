import type { ClusterSettings } from '../config/schema.ts';
import type { Lease } from '../queue/lease.ts';
import type { Key } from '../queue/message.ts';
import { failed, type Outcome } from '../queue/outcome.ts';
import type { PassResult } from '../queue/work.ts';
import type { Log, Metrics } from '../telemetry.ts';
import { createContext } from './context.ts';
import { passOverObject, type Ending, type Stages } from './object-pass.ts';
import { isKindOperator, type Operator } from './operator.ts';
import { Seam, type Tap, type Trace, type World } from './seam.ts';
import { attempt, outcomeOf } from './stop.ts';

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
  taps: readonly Tap[];
  /** No call is made later than this many milliseconds from now. */
  timeLimitMs: number;
  now(): number;
  random(): number;
  log: Log;
  metrics: Metrics;
}

/** Wraps passes, to hold them back, turn them into plans or record them. It must not throw. */
export type PassMiddleware = (
  request: PassRequest,
  next: (request: PassRequest) => Promise<PassResult>,
) => Promise<PassResult>;

/** One pass, from the first read to the saved status. It needs no queue, and never throws. */
export async function runPass(request: PassRequest): Promise<PassResult> {
  const { operator, key, world, taps, timeLimitMs } = request;
  const around = { ...request, cluster: key.cluster };
  const trace: Trace = { echoes: [], changes: [], retryAfterMs: 0 };
  const [main, exit] = [new Seam(world, taps, trace), new Seam(world, taps, trace)];

  const timers = [setTimeout(() => exit.abort(OUT_OF_TIME), timeLimitMs)];
  const outOfTime = new Promise<Outcome>((resolve) => {
    const giveUp = (): void => {
      main.abort(OUT_OF_TIME);
      // A moment for the reconciler to note which step it was in.
      timers.push(setTimeout(() => resolve(failed('Timeout', OUT_OF_TIME)), 50));
    };
    timers.push(setTimeout(giveUp, timeLimitMs - Math.min(EXIT_STAGE_MS, timeLimitMs / 4)));
  });

  const stages: Stages = {
    trace,
    context: (beforeWrite) => createContext(around, main, trace, beforeWrite),
    async reconcile(run) {
      const outcome = await Promise.race([attempt(run), outOfTime]);
      await main.close();
      return outcome;
    },
    exit: createContext(around, exit, trace),
  };

  let ending: Ending;
  try {
    ending = isKindOperator(operator)
      ? await passOverObject(operator, key, stages)
      : { outcome: await stages.reconcile(() => operator.reconcile(stages.context())) };
  } catch (error) {
    ending = { outcome: outcomeOf(error) };
  }
  await Promise.all([main.close(), exit.close()]);
  timers.forEach(clearTimeout);
  return { ...ending, ...trace };
}

export function runWithMiddleware(
  request: PassRequest,
  middleware: readonly PassMiddleware[],
): Promise<PassResult> {
  const [first, ...rest] = middleware;
  return first ? first(request, (next) => runWithMiddleware(next, rest)) : runPass(request);
}
