import type { SecretReference } from '../config/fields.ts';
import { messageOf, OutboardError } from '../errors.ts';
import type { Reply } from '../http.ts';
import { isFields, mapLeaves } from '../json.ts';
import type { Connection } from '../kube/connection.ts';
import type { Table } from '../queue/ports.ts';
import { Secret, unseal, type Text } from '../secret.ts';

const CALL_TIMEOUT_MS = 30_000;

/** The real world. Only an operation's `run` gets to see it. */
export interface World {
  connection: Connection;
  table: Table;
  /** One of the installer's credentials. */
  credential(reference: SecretReference): Promise<string>;
}

export interface Io extends World {
  signal: AbortSignal;
  /** The plain text. Whatever is revealed is blanked out of this operation's errors. */
  reveal(text: Text, encoding?: BufferEncoding): string;
}

/** One call to the cluster, an outside API, a database or the cache. */
export interface Operation<T> {
  /** Who is called: `kube`, `cache`, `coder`, and so on. */
  system: string;
  /** What is called, such as `GET /servers/7`. Replay matches calls by system, target and occurrence. */
  target: string;
  /** The arguments: JSON, and secret handles. */
  input?: unknown;
  writes: boolean;
  /** The effect in plain words, as an order: "revoke key ci in Coder". */
  words: string;
  /** The result is a `Reply`, so a test can put any status in its place. */
  http?: boolean;
  timeoutMs?: number;
  /** Returns JSON and secret handles, and changes nothing else that the reconciler can see. */
  run(io: Io): Promise<T>;
  /**
   * The result that `plan` goes on with, for a write, or for a read of what a write has just made.
   * At a write without it, `plan` stops.
   */
  assume?(): T;
}

/** A value that the same code might not produce again: the time, a random draw, a secret's digest. */
export interface Computation<T> {
  source: 'clock' | 'random' | 'secret';
  purpose: string;
  input?: readonly Text[];
  run(): T;
}

/** Sees, and may replace, everything that crosses the seam. Plan, record, replay and faults are taps. */
export interface Tap {
  call?<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T>;
  compute?<T>(computation: Computation<T>, next: () => T): T;
}

/** A call got no usable answer. If it was a write, it may still have happened. */
export class CallFailed extends OutboardError {}

/** What a pass has done so far. */
export interface Trace {
  echoes: string[];
  changes: string[];
  retryAfterMs: number;
}

export class Seam {
  readonly #world: World;
  readonly #taps: readonly Tap[];
  readonly #trace: Trace;
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #refusal: string | undefined;

  /** The first tap is the outermost. */
  constructor(world: World, taps: readonly Tap[], trace: Trace) {
    this.#world = world;
    this.#taps = taps;
    this.#trace = trace;
  }

  async call<T>(operation: Operation<T>): Promise<T> {
    const through = (index: number, current: Operation<T>): Promise<T> => {
      if (this.#refusal) return Promise.reject(new CallFailed(this.#refusal));
      const tap = this.#taps[index];
      if (!tap) return this.#run(current);
      return tap.call ? tap.call(current, (next) => through(index + 1, next)) : through(index + 1, current);
    };
    const result = await through(0, operation);
    const reply = operation.http ? (result as Reply) : undefined;
    this.#trace.retryAfterMs = Math.max(this.#trace.retryAfterMs, reply?.retryAfterMs ?? 0);
    const changed = operation.writes && operation.system !== 'cache' && (reply?.status ?? 200) < 300;
    if (changed) this.#trace.changes.push(operation.words);
    return result;
  }

  compute<T>(computation: Computation<T>): T {
    const through = (index: number): T => {
      const tap = this.#taps[index];
      if (!tap) return computation.run();
      return tap.compute ? tap.compute(computation, () => through(index + 1)) : through(index + 1);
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
      const refused = operation.http && isFields(result) && Number(result.status) >= 400;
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

/** Servers quote their input when they refuse it. */
function blankOut(value: unknown, secrets: ReadonlySet<string>): unknown {
  const longestFirst = [...secrets].filter((text) => text.length >= 4).sort((a, b) => b.length - a.length);
  return mapLeaves(value, (leaf) =>
    typeof leaf === 'string'
      ? longestFirst.reduce((text, each) => text.replaceAll(each, '[secret]'), leaf)
      : leaf,
  );
}
