import { MAX_ERROR_TEXT, messageOf } from '../util/errors.ts';
import type { Reply } from '../util/http.ts';
import { isJsonObject, mapLeaves } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';
import { shortened } from '../util/text.ts';
import {
  CallFailed,
  type Computation,
  type Interceptor,
  type Io,
  type Operation,
  type Trace,
  type World,
} from './operation.ts';

const CALL_TIMEOUT_MS = 30_000;

export class EffectRunner {
  readonly #world: World & Pick<Io, 'credential'>;
  readonly #interceptors: readonly Interceptor[];
  readonly #trace: Trace;
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #refusal: string | undefined;

  /** The first interceptor is the outermost. */
  constructor(world: World & Pick<Io, 'credential'>, interceptors: readonly Interceptor[], trace: Trace) {
    this.#world = world;
    this.#interceptors = interceptors;
    this.#trace = trace;
  }

  async call<T>(operation: Operation<T>): Promise<T> {
    const through = (index: number, current: Operation<T>): Promise<T> => {
      if (this.#refusal) return Promise.reject(new CallFailed(this.#refusal));
      const interceptor = this.#interceptors[index];
      if (!interceptor) return this.#run(current);
      return interceptor.call
        ? interceptor.call(current, (next) => through(index + 1, next))
        : through(index + 1, current);
    };
    const result = await through(0, operation);
    const reply = operation.http ? (result as Reply) : undefined;
    this.#trace.retryAfterMs = Math.max(this.#trace.retryAfterMs, reply?.retryAfterMs ?? 0);
    const changed = operation.writes && operation.system !== 'cache' && (reply?.status ?? 200) < 300;
    const { words, about, notable = !operation.recurring } = operation;
    if (changed) this.#trace.changes.push(words);
    if (changed && notable) (this.#trace.notable ??= []).push({ words, about });
    return result;
  }

  compute<T>(computation: Computation<T>): T {
    const through = (index: number): T => {
      const interceptor = this.#interceptors[index];
      if (!interceptor) return computation.run();
      return interceptor.compute
        ? interceptor.compute(computation, () => through(index + 1))
        : through(index + 1);
    };
    return through(0);
  }

  /** Refuses new calls, and cuts off those under way. */
  abort(why: string): void {
    this.#refusal ??= why;
    for (const controller of this.#running.keys()) controller.abort(new CallFailed(why));
  }

  /** Refuses new calls, and waits for those under way: none may outlive the lease. */
  async close(): Promise<void> {
    this.#refusal ??= 'the pass is over';
    await Promise.allSettled(this.#running.values());
  }

  async #run<T>(operation: Operation<T>): Promise<T> {
    const controller = new AbortController();
    const { signal } = controller;
    const timeoutMs = operation.timeoutMs ?? CALL_TIMEOUT_MS;
    const timer = setTimeout(() => {
      controller.abort(new CallFailed(`no answer within ${timeoutMs / 1000} s`));
    }, timeoutMs);

    const revealed = new Set<string>();
    const note = (value: string): string => (revealed.add(value.trim()), value);
    const io: Io = {
      ...this.#world,
      signal,
      credential: async (reference) => note(await this.#world.credential(reference)),
      reveal: (text, encoding) => {
        const value = unseal(text).toString(encoding);
        return text instanceof Secret ? note(value) : value;
      },
    };
    // The race covers an operation that ignores its signal.
    const running = new Promise<T>((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      operation.run(io).then(resolve, reject);
    });
    this.#running.set(controller, running);
    try {
      const result = await running;
      const refused = operation.http && isJsonObject(result) && Number(result.status) >= 400;
      return refused ? (blankOut(result, revealed) as T) : result;
    } catch (error) {
      // No `cause`: it may hold what was just blanked out.
      throw new CallFailed(blankOut(`could not ${operation.words}: ${messageOf(error)}`, revealed) as string);
    } finally {
      clearTimeout(timer);
      this.#running.delete(controller);
    }
  }
}

/** Servers quote their input when they refuse it, and may do so at any length. */
function blankOut(value: unknown, secrets: ReadonlySet<string>): unknown {
  const longestFirst = [...secrets].filter((text) => text.length >= 4).sort((a, b) => b.length - a.length);
  return mapLeaves(value, (leaf) =>
    typeof leaf === 'string'
      ? shortened(
          longestFirst.reduce((text, each) => text.replaceAll(each, '[secret]'), leaf),
          MAX_ERROR_TEXT,
        )
      : leaf,
  );
}
