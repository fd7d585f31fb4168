import { LRUCache } from 'lru-cache';
import type { Interceptor, Io, Operation } from '../effects/operation.ts';
import { readKey } from '../effects/read-key.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { mapLeaves } from '../util/json.ts';

interface Read {
  began: number;
  /** Undefined if it failed. Each pass then makes the call itself, and gets its own error. */
  reply: Promise<Reply | undefined>;
}

const copyOf = <T>(value: T): T => mapLeaves(value, (leaf) => leaf) as T;

/**
 * Lets the passes of one function in one process share the calls that are marked `shared`. A pass takes only an answer
 * that was asked for after it had begun and after its last write, so it sees all that a call of its own would have to.
 */
export class SharedReads {
  readonly #reads = new LRUCache<string, Read>({ max: 256, ttl: 5000, ttlAutopurge: true });
  /** It orders events in this process. */
  #clock = 0;

  /** Call it once the pass holds its lease. */
  interceptor(cluster: string): Interceptor {
    let since = ++this.#clock;
    return {
      call: async <T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>) => {
        if (operation.writes && operation.system !== 'cache')
          return next(operation).finally(() => (since = ++this.#clock));
        if (!operation.shared || !operation.http) return next(operation);
        return next({ ...operation, run: (io) => this.#run(cluster, operation, io, since) });
      },
    };
  }

  async #run<T>(cluster: string, operation: Operation<T>, io: Io, since: number): Promise<T> {
    const key = `${cluster} ${readKey(operation)}`;
    const known = this.#reads.get(key);
    if (known && known.began > since) {
      const reply = await known.reply;
      return reply ? (copyOf(reply) as T) : operation.run(io);
    }
    const result = operation.run(io);
    const reply = (result as Promise<Reply>).then(
      (each) => (succeeded(each) ? copyOf(each) : undefined),
      () => undefined,
    );
    this.#reads.set(key, { began: ++this.#clock, reply });
    return result;
  }
}
