import type * as z from 'zod';
import type { ClusterSettings } from '../config/schema.ts';
import { passRequest, runPass } from '../controller/pass.ts';
import {
  CallFailed,
  type Computation,
  type Interceptor,
  type Operation,
  type World,
} from '../effects/operation.ts';
import type { Operator } from '../operator/operator.ts';
import type { Outcome } from '../operator/outcome.ts';
import { Stop } from '../operator/stop.ts';
import { groupBy } from '../util/collections.ts';
import { HOUR } from '../util/duration.ts';
import { InputError } from '../util/errors.ts';
import { parseJson, sameJson } from '../util/json.ts';
import { Secret } from '../util/secret.ts';
import { readLease } from '../workqueue/lease.ts';
import type { RecordedCall, RecordedValue, Recording } from './format.ts';
import { Handles } from './handles.ts';

const OUT_OF_TIME = 'the pass ran out of time';

/** The first point at which today's code does not do what was recorded. */
export interface Difference {
  summary: string;
  recorded?: unknown;
  replayed?: unknown;
}

export interface Replayed {
  /** The calls that matched, in words. */
  matched: string[];
  difference?: Difference;
}

const callId = ({ system, target }: { system: string; target: string }): string => `${system} ${target}`;
const valueId = ({ source, purpose, input }: Omit<RecordedValue, 'result'>): string =>
  JSON.stringify([source, purpose, input]);

/** Answers a pass from a recording. It never lets a call through. */
class Player implements Interceptor {
  readonly matched: string[] = [];
  difference: Difference | undefined;
  /** The recorded calls that have not been made yet. */
  readonly unmade: Set<RecordedCall>;
  readonly #calls: Map<string, RecordedCall[]>;
  readonly #values: Map<string, RecordedValue[]>;
  readonly #handles = new Handles();
  readonly #waiting: { order: number; answer(): void }[] = [];
  #outOfTime = false;

  constructor({ calls, values }: Recording) {
    this.unmade = new Set(calls);
    this.#calls = groupBy(calls, callId);
    this.#values = groupBy(values, valueId);
  }

  async call<T>(operation: Operation<T>): Promise<T> {
    if (this.difference) throw new CallFailed('the replay is over');
    const input = parseJson(this.#handles.sent(operation.input));
    const call = this.#calls.get(callId(operation))?.shift();
    // The recorded pass ran out of time here, and its later calls were refused before the recorder saw them.
    if (!call && this.#outOfTime) throw new CallFailed(OUT_OF_TIME);
    const nth = `call ${this.matched.length + 1}`;
    if (!call) {
      const [next] = this.unmade;
      const instead = next ? `went on to "${next.words}"` : 'made no more calls';
      const summary = `${nth}, "${operation.words}", is new; the recorded pass ${instead}`;
      throw this.#differ({
        summary,
        recorded: next && { call: callId(next) },
        replayed: { call: callId(operation) },
      });
    }
    if (!sameJson(call.input, input))
      throw this.#differ({
        summary: `${nth}, "${operation.words}", sends something else`,
        recorded: call.input,
        replayed: input,
      });

    this.unmade.delete(call);
    this.matched.push(operation.words);
    await this.#turnOf(call);
    if (call.stop) throw new Stop(call.stop);
    if (call.error === undefined && call.answered !== undefined)
      return this.#handles.revived(call.result) as T;
    this.#outOfTime ||= call.error?.endsWith(OUT_OF_TIME) ?? true;
    throw new CallFailed(call.error ?? OUT_OF_TIME);
  }

  compute<T>({ source, purpose, input }: Computation<T>, next: () => T): T {
    const queue =
      this.#values.get(valueId({ source, purpose, input: parseJson(this.#handles.sent(input)) })) ?? [];
    // An extra read of the clock or of a secret is not a difference. It gets the last recorded answer.
    const value = source !== 'random' && queue.length === 1 ? queue[0] : queue.shift();
    if (value) return this.#handles.revived(value.result) as T;
    if (source !== 'random' && !input?.some((each) => each instanceof Secret)) return next();
    const what = source === 'random' ? 'draws a random value' : 'asks something of a secret';
    throw this.#differ({
      summary: `after call ${this.matched.length} it ${what} ("${purpose}") that the recorded pass did not`,
    });
  }

  #differ(difference: Difference): CallFailed {
    this.difference ??= difference;
    return new CallFailed('the replay is over');
  }

  /** Of the calls under way, the one that was answered first goes first, each in a turn of the event loop. */
  #turnOf({ answered = Infinity }: RecordedCall): Promise<void> {
    setImmediate(() =>
      this.#waiting
        .sort((a, b) => a.order - b.order)
        .shift()
        ?.answer(),
    );
    return new Promise((answer) => this.#waiting.push({ order: answered, answer }));
  }
}

/** Runs today's code on a recorded pass. It needs no cluster and opens no connection. */
export async function replay(
  recording: Recording,
  operators: readonly Operator[],
  settingsSchema?: z.ZodType<ClusterSettings>,
): Promise<Replayed> {
  const operator = operators.find(({ declaration }) => declaration.name === recording.function);
  if (!operator) {
    const known = operators.map(({ declaration }) => declaration.name).join(', ');
    throw new InputError(
      `the recording is of the function "${recording.function}", which is not among ${known}`,
    );
  }
  const player = new Player(recording);
  const { key, cause, at } = recording.event;
  const { outcome } = await runPass(
    passRequest({
      operator,
      key,
      cause,
      // Parsed again for the defaults of settings that are newer than the recording.
      settings:
        settingsSchema?.safeParse(recording.settings).data ??
        (recording.settings as unknown as ClusterSettings),
      world: {} as World,
      taps: [player],
      // A recording that does not say whether an error had lasted is from a release that reported each at once.
      lease: readLease({ failingSince: 1 }),
      timeLimitMs: HOUR,
      now: () => Date.parse(at),
    }),
  );
  return {
    matched: player.matched,
    difference: player.difference ?? atTheEnd(player, recording.outcome, outcome),
  };
}

function atTheEnd(
  { unmade: [unmade] }: Player,
  recorded: Outcome,
  replayed: Outcome,
): Difference | undefined {
  if (unmade)
    return {
      summary: `the recorded call "${unmade.words}" is no longer made`,
      recorded: { call: callId(unmade) },
    };
  return sameJson(recorded, replayed)
    ? undefined
    : { summary: 'the pass ends differently', recorded, replayed };
}
