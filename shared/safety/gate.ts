import { messageOf } from '../errors.ts';
import { keyMessage } from '../queue/message.ts';
import { done, failed, stalled, wait, type Outcome } from '../queue/outcome.ts';
import type { Outgoing } from '../queue/ports.ts';
import type { PassResult } from '../queue/work.ts';
import { fanOut } from '../runtime/inbox.ts';
import type { PassMiddleware, PassRequest } from '../runtime/pass.ts';
import type { Tap } from '../runtime/seam.ts';
import { Stop } from '../runtime/stop.ts';
import { Checks, type CheckOptions, type Verdict } from './checks.ts';
import type { Hold } from './hold.ts';
import { Recent } from './recent.ts';

/** The name of the key that waits on behalf of all that are held. No object can have it. */
export const LOOKOUT = '%lookout';
const LOOK_EVERY_MS = 10_000;
const REPORT_EVERY_MS = 300_000;

export interface GateOptions extends CheckOptions {
  /** To that function's own queue. */
  send(functionName: string, message: Outgoing): Promise<void>;
  lookEveryMs?: number;
  /** Where looking is paid for: the pace that it slows to while only a person can end the hold. */
  lookSlowestMs?: number;
}

export const withoutPass = (outcome: Outcome): PassResult => ({ outcome, echoes: [], changes: [] });

/**
 * Holds passes back while `Checks` says no, and stops those under way at their next write.
 * A held key sets no timer. One lookout per function and cluster does, and wakes them all when the hold ends.
 * It lives in the queue alone, so it outlasts the table.
 */
export function gate(options: GateOptions): PassMiddleware {
  const held = new Gate(options);
  return async (request, next) => {
    const result = await held
      .pass(request, next)
      .catch((error: unknown) => withoutPass(failed('CheckFailed', messageOf(error))));
    // Marked as gone, the lookout is not counted among the objects.
    return request.key.name === LOOKOUT ? { ...result, gone: true } : result;
  };
}

class Gate {
  readonly #options: GateOptions;
  readonly #checks: Checks;
  readonly #lookEveryMs: number;
  readonly #posted: Recent<void>;
  readonly #reported = new Recent<void>(REPORT_EVERY_MS);

  constructor(options: GateOptions) {
    this.#options = options;
    this.#checks = new Checks(options);
    this.#lookEveryMs = options.lookEveryMs ?? LOOK_EVERY_MS;
    // Shorter than the lookout's delay, so that it looks after the last key that relies on it was held.
    this.#posted = new Recent(this.#lookEveryMs / 2);
  }

  async pass(request: PassRequest, next: Parameters<PassMiddleware>[1]): Promise<PassResult> {
    const startedAt = Date.now();
    const { hold, disruptionPaused } = await this.#ask(request);
    if (hold) return withoutPass(await this.#hold(request, hold));
    if (request.key.name === LOOKOUT) return this.#wakeAll(request);

    let met: Hold | undefined;
    const fence: Tap = {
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
    return met ? { ...result, outcome: await this.#hold(request, met) } : result;
  }

  #ask({ key, operator, settings, world, now }: PassRequest): Promise<Verdict> {
    const { family } = operator.declaration;
    return this.#checks.verdict({
      cluster: key.cluster,
      family,
      settings,
      connection: world.connection,
      now,
    });
  }

  async #hold({ key, operator, log, metrics }: PassRequest, { reason, message }: Hold): Promise<Outcome> {
    const { name, keyedBy } = operator.declaration;
    const { cluster } = key;
    metrics.count('outboard_passes_held_total', { function: name, reason });
    await this.#reported.get(`${name}/${cluster}/${reason}`, async () => log.warn(message, { reason }));

    if (keyedBy === 'cluster' || key.name === LOOKOUT) {
      const slowestMs = reason === 'UpstreamRunning' ? undefined : this.#options.lookSlowestMs;
      return wait(this.#lookEveryMs, reason, message, slowestMs);
    }
    const body = JSON.stringify(keyMessage({ cluster, name: LOOKOUT }, reason));
    await this.#posted.get(`${name}/${cluster}`, () =>
      this.#options.send(name, { body, delayMs: this.#lookEveryMs }),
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
