import { OutboardError } from '../util/errors.ts';
import type { KubeCall } from './kube-operation.ts';
import type { Operation } from './operation.ts';
import { readKey } from './read-key.ts';

export type Call = <T>(operation: Operation<T>) => Promise<T>;

interface Answer {
  subject: string;
  result: Promise<unknown>;
  used: boolean;
}

/** What a write may change: objects of its own kind, or anything outside the cluster. */
const subjectOf = ({ system, input }: Operation<unknown>): string =>
  system === 'kube' ? ((input as Partial<KubeCall>).kind?.kind ?? '') : 'outside';

/** Reads that one pass has begun before it needs them. Each answers one later call, unless a write outdates it. */
export class ReadAhead {
  readonly #answers = new Map<string, Answer>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #written = new Set<string>();

  /** What `read` throws is dropped: the pass meets the same error when it comes to that call. */
  start(call: Call, read: (early: Call) => Promise<unknown>): void {
    const early: Call = async <T>(operation: Operation<T>) => {
      if (operation.system === 'cache') return call(operation);
      if (operation.writes) throw new OutboardError(`only reads can be made ahead, not "${operation.words}"`);
      // An answer that is asked for while a write is under way may or may not show it.
      if (this.#written.has(subjectOf(operation))) throw new OutboardError('too late to read ahead');
      return (this.#answers.get(readKey(operation))?.result ??
        this.#keep(call, operation, false)) as Promise<T>;
    };
    const running = (async () => read(early))()
      .catch(() => {})
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  /** Makes a call of the pass itself. */
  async call<T>(call: Call, operation: Operation<T>): Promise<T> {
    if (operation.system === 'cache') return call(operation);
    const subject = subjectOf(operation);
    if (operation.writes) {
      this.#written.add(subject);
      for (const [key, each] of this.#answers) if (each.subject === subject) this.#answers.delete(key);
      return call(operation);
    }
    if (this.#answers.size + this.#running.size === 0 || this.#written.has(subject)) return call(operation);
    const answer = this.#answers.get(readKey(operation));
    if (!answer || answer.used) return this.#keep(call, operation, true);
    answer.used = true;
    return answer.result as Promise<T>;
  }

  /** A recording must not depend on whether the pass or its early reads ended first. */
  async settled(): Promise<void> {
    await Promise.all(this.#running);
  }

  #keep<T>(call: Call, operation: Operation<T>, used: boolean): Promise<T> {
    const result = call(operation);
    this.#answers.set(readKey(operation), { subject: subjectOf(operation), result, used });
    return result;
  }
}
