import { setImmediate as nextTurn } from 'node:timers/promises';
import type { PassMiddleware, PassRequest } from '../controller/pass.ts';
import { wasHeldBack } from '../effects/endpoint.ts';
import type { Interceptor } from '../effects/operation.ts';
import { describeKey } from '../operator/key.ts';
import { Stop } from '../operator/stop.ts';
import { messageOf } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';
import type { PassResult } from '../workqueue/work.ts';
import {
  FORMAT,
  RECORDING_VERSION,
  type RecordedCall,
  type RecordedValue,
  type Recording,
} from './format.ts';
import { Handles } from './handles.ts';

/** On an object, it makes every pass over that object be saved. Otherwise only failed passes are. */
export const RECORD = 'outboard.dev/record';

export interface RecordingStore {
  keeps: 'all' | 'failed or annotated';
  /** Returns where it went. */
  save(recording: Recording): Promise<string>;
}

/** Kept as text until someone wants the recording: most are thrown away. */
type Snapshot<T> = Omit<T, 'input' | 'result'> & { input?: string; result?: string };

class Recorder {
  readonly #request: PassRequest;
  readonly #startedAt: number;
  readonly #handles = new Handles();
  readonly #calls: Snapshot<RecordedCall>[] = [];
  readonly #values: Snapshot<RecordedValue>[] = [];
  #answers = 0;

  constructor(request: PassRequest) {
    this.#request = request;
    this.#startedAt = request.now();
  }

  /** This interceptor is the outermost, so that it sees exactly what the reconciler does. */
  get request(): PassRequest {
    const { world, taps } = this.#request;
    const credential: typeof world.credential = async (reference) => {
      const value = await world.credential(reference);
      this.#handles.note(Buffer.from(value));
      return value;
    };
    return { ...this.#request, world: { ...world, credential }, taps: [this.#interceptor(), ...taps] };
  }

  /** For a loop over the cluster, the annotation counts on any object of its kind. */
  get annotated(): boolean {
    const { keyedBy, kind } = this.#request.operator.declaration;
    const reads =
      keyedBy === 'object'
        ? this.#calls.slice(0, 1)
        : this.#calls.filter(({ target }) => target.includes(`/${kind.plural}`));
    return reads.some(({ result }) => result?.includes(`"${RECORD}":"true"`));
  }

  finish({ outcome }: PassResult): Recording {
    const { operator, key, cause, settings } = this.#request;
    const parsed = <T extends { input?: string; result?: string }>(each: T) => ({
      ...each,
      input: parseJson(each.input),
      result: parseJson(each.result),
    });
    const content = { outcome, calls: this.#calls.map(parsed), values: this.#values.map(parsed) };
    const names = JSON.stringify([this.#calls.map(({ target }) => target), settings]);
    return {
      format: FORMAT,
      version: RECORDING_VERSION,
      function: operator.declaration.name,
      event: { key, cause, at: new Date(this.#startedAt).toISOString() },
      settings: { ...settings },
      ...this.#handles.scrubbed(content, names),
    };
  }

  #interceptor(): Interceptor {
    const handles = this.#handles;
    return {
      compute: ({ source, purpose, input }, next) => {
        const result = next();
        this.#values.push({ source, purpose, input: handles.sent(input), result: handles.received(result) });
        return result;
      },
      call: async (operation, next) => {
        const { system, target, words, input } = operation;
        const call: Snapshot<RecordedCall> = { system, target, words, input: handles.sent(input) };
        this.#calls.push(call);
        try {
          const result = await next(operation);
          call.result = handles.received(result);
          return result;
        } catch (error) {
          call.error = messageOf(error);
          if (error instanceof Stop) call.stop = error.outcome;
          throw error;
        } finally {
          // One answer per turn of the event loop, here and in replay, so that concurrent steps interleave alike.
          await nextTurn();
          call.answered = ++this.#answers;
        }
      },
    };
  }
}

export async function recordPass(
  request: PassRequest,
  run: (request: PassRequest) => Promise<PassResult>,
): Promise<PassResult & { recording: Recording }> {
  const recorder = new Recorder(request);
  const result = await run(recorder.request);
  return { ...result, recording: recorder.finish(result) };
}

/** Put it last. A recording that cannot be saved costs a warning, and never the pass. */
export const recordingTo =
  (store: RecordingStore): PassMiddleware =>
  async (request, next) => {
    const recorder = new Recorder(request);
    const result = await next(recorder.request);
    // Thousands of passes can fail behind one open circuit breaker, and none shows anything new.
    const hasFailed = result.outcome.type === 'failed' && !wasHeldBack(result.outcome.message);
    if (store.keeps !== 'all' && !hasFailed && !recorder.annotated) return result;
    try {
      const recording = await store.save(recorder.finish(result));
      request.log[store.keeps === 'all' ? 'debug' : 'info']('pass recorded', { recording });
    } catch (error) {
      request.log.warn('could not save the recording', { error: messageOf(error) });
    }
    return result;
  };

/** `<cluster>/<namespace>/<name>/<time>-<outcome>`, in characters that any file system and S3 take. */
export function pathOf({ event, outcome }: Recording): string[] {
  const place = event.key.name ? describeKey(event.key).split('/') : [];
  const steps = [event.key.cluster, ...place, `${event.at.replace(/[-:]/g, '')}-${outcome.type}`];
  return steps.map((step) => step.replace(/[^\w.-]|^\./g, '_').slice(0, 100));
}
