import { CallFailed, type Interceptor, type Operation } from '../effects/operation.ts';
import { isKubeStatus } from '../kube/request.ts';
import type { Unfinished } from '../operator/outcome.ts';
import { MINUTE } from '../util/duration.ts';
import type { Reply } from '../util/http.ts';
import type { Lease } from '../workqueue/lease.ts';

/** With the queue's backoff, the sixth pass runs about 8 s after the first. */
const MAX_QUIET_PASSES = 5;

/** Notes the errors of a pass that say nothing about its object, and that a retry is likely to get past. */
export class PassingErrors implements Interceptor {
  #anyObject = false;
  #readyObject = false;

  /** An outside system that is down is often the very reason why an object is not Ready, so it is reported at once. */
  met({ wasReady }: { wasReady: boolean }): boolean {
    return this.#anyObject || (wasReady && this.#readyObject);
  }

  async call<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T> {
    try {
      const result = await next(operation);
      if (operation.http) this.#noteReply(operation, result as Reply);
      return result;
    } catch (error) {
      if (error instanceof CallFailed) this.#noteOutage(operation);
      throw error;
    }
  }

  #noteReply(operation: Operation<unknown>, { status, body }: Reply): void {
    const isKube = operation.system === 'kube';
    // For an eviction, 429 and 500 are the answers of a PodDisruptionBudget.
    if (isKube && operation.target.endsWith('/eviction')) return;
    const lostRace = isKube && status === 409 && isKubeStatus(body) && body.reason === 'Conflict';
    // Children are created without a read, so that 409 is no error.
    if (status === 429 || (lostRace && !operation.words.startsWith('create '))) this.#anyObject = true;
    if (status >= 500) this.#noteOutage(operation);
  }

  #noteOutage({ system }: Operation<unknown>): void {
    if (system === 'kube' || system === 'cache') this.#anyObject = true;
    else this.#readyObject = true;
  }
}

/** Whether the passes before this one have been ending badly for too long to call the error passing. */
export function hasLasted(outcome: Unfinished, lease: Lease | undefined, nowMs: number): boolean {
  if (!lease) return false;
  const repeats = lease.history[0]?.reason === outcome.reason ? lease.repeats : 0;
  const failingMs = lease.failingSince > 0 ? nowMs - lease.failingSince : 0;
  return Math.max(lease.failures, repeats) >= MAX_QUIET_PASSES || failingMs > MINUTE;
}
