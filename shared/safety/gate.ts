import type { PassMiddleware, PassRequest } from '../controller/pass.ts';
import { fanOut } from '../dispatch/inbox.ts';
import type { Interceptor } from '../effects/operation.ts';
import { done, failed, stalled, wait, type Outcome } from '../operator/outcome.ts';
import { Stop } from '../operator/stop.ts';
import { messageOf } from '../util/errors.ts';
import { TtlCache } from '../util/ttl-cache.ts';
import { keyMessage } from '../workqueue/message.ts';
import type { Outgoing } from '../workqueue/queue.ts';
import type { PassResult } from '../workqueue/work.ts';
import { Checks, type CheckOptions, type Verdict } from './checks.ts';
import type { Hold } from './hold.ts';

/** The name of the key that rechecks a hold on behalf of all held keys. No object can have this name. */
export const RECHECK_KEY = '%lookout';
const RECHECK_EVERY_MS = 10_000;
const REPORT_EVERY_MS = 300_000;

export interface GateOptions extends CheckOptions {
  /** To that function's own queue. */
  send(functionName: string, message: Outgoing): Promise<void>;
  recheckEveryMs?: number;
  /** The interval that rechecks slow down to while only a person can end the hold. It saves invocations on AWS. */
  maxRecheckMs?: number;
}

export const withoutPass = (outcome: Outcome): PassResult => ({
  outcome,
  echoes: [],
  changes: [],
  skipped: outcome.type !== 'failed',
});

/**
 * Holds passes back while `Checks` refuses, and stops running ones at their next write. A held key sets no timer.
 * One recheck key per function and cluster does, and it wakes them all when the hold ends. It exists only in the
 * queue, so it survives the loss of the table.
 */
export function gate(options: GateOptions): PassMiddleware {
  const held = new Gate(options);
  return async (request, next) => {
    const result = await held
      .pass(request, next)
      .catch((error: unknown) => withoutPass(failed('CheckFailed', messageOf(error))));
    // The recheck key is marked as gone, so that it is not counted as an object.
    return request.key.name === RECHECK_KEY ? { ...result, gone: true } : result;
  };
}

class Gate {
  readonly #options: GateOptions;
  readonly #checks: Checks;
  readonly #recheckEveryMs: number;
  readonly #posted: TtlCache<void>;
  readonly #reported = new TtlCache<void>(REPORT_EVERY_MS);

  constructor(options: GateOptions) {
    this.#options = options;
    this.#checks = new Checks(options);
    this.#recheckEveryMs = options.recheckEveryMs ?? RECHECK_EVERY_MS;
    // Shorter than the recheck delay, so that a recheck always follows the last key that was held.
    this.#posted = new TtlCache(this.#recheckEveryMs / 2);
  }

  async pass(request: PassRequest, next: Parameters<PassMiddleware>[1]): Promise<PassResult> {
    const startedAt = Date.now();
    const { hold, disruptionPaused } = await this.#ask(request);
    if (hold) return withoutPass(await this.#hold(request, hold));
    if (request.key.name === RECHECK_KEY) return this.#wakeAll(request);

    let met: Hold | undefined;
    const fence: Interceptor = {
      call: async (operation, proceed) => {
        if (operation.writes && operation.system !== 'cache') {
          met ??= (await this.#ask(request)).hold;
          if (met) throw new Stop(stalled(met.reason, met.message));
        }
        return proceed(operation);
      },
    };
    const result = await next({
      ...request,
      settings: disruptionPaused ? { ...request.settings, disruptionPaused } : request.settings,
      taps: [...request.taps, fence],
      timeLimitMs: request.timeLimitMs - (Date.now() - startedAt),
    });
    return met ? { ...result, outcome: await this.#hold(request, met), skipped: true } : result;
  }

  #ask({ key, operator, settings, world, now }: PassRequest): Promise<Verdict> {
    const { family } = operator.declaration;
    return this.#checks.verdict({
      cluster: key.cluster,
      family,
      settings,
      connection: world.connection,
      table: world.table,
      now,
    });
  }

  async #hold({ key, operator, log, metrics }: PassRequest, { reason, message }: Hold): Promise<Outcome> {
    const { name, keyedBy } = operator.declaration;
    const { cluster } = key;
    metrics.count('outboard_passes_held_total', { function: name, reason });
    await this.#reported.get(`${name}/${cluster}/${reason}`, async () => log.warn(message, { reason }));

    if (keyedBy === 'cluster' || key.name === RECHECK_KEY) {
      const slowestMs = reason === 'UpstreamRunning' ? undefined : this.#options.maxRecheckMs;
      return wait(this.#recheckEveryMs, reason, message, slowestMs);
    }
    const body = JSON.stringify(keyMessage({ cluster, name: RECHECK_KEY }, reason));
    await this.#posted.get(`${name}/${cluster}`, () =>
      this.#options.send(name, { body, delayMs: this.#recheckEveryMs }),
    );
    return stalled(reason, message);
  }

  async #wakeAll({ key, operator, log }: PassRequest): Promise<PassResult> {
    const body = JSON.stringify(fanOut(key.cluster, { resync: true }));
    await this.#options.send(operator.declaration.name, { body });
    log.info('no longer held back; catching up');
    return withoutPass(done);
  }
}
