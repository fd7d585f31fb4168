import { breakerMessage } from '../effects/endpoint.ts';
import type { Key } from '../operator/key.ts';
import { remember } from '../util/collections.ts';
import { SECOND } from '../util/duration.ts';
import { fractionOf } from '../util/hash.ts';
import {
  afterAnswer,
  afterFailure,
  isOpen,
  isProbeDue,
  mayProbeEarly,
  stops,
  withProbe,
  type Breaker,
} from './breaker.ts';
import type { Isolation } from './isolation.ts';

const QUICK_PROBE_MS = 5 * SECOND;
/** Most probes are quick, because waiting is what a hung endpoint costs. The others find one that is only slow. */
const LONG_PROBE_EVERY = 8;

/** What one pass has seen of one outside endpoint. */
export interface Use {
  endpoint: string;
  breaker: Breaker;
  /** Set if this pass is the probe: how long each call may be silent. */
  probeMs?: number;
  /** Set once its calls fail at once: the error that they get. */
  refusal?: string;
  answered?: boolean;
  /** How a call showed that the endpoint is down. */
  outage?: string;
}

/**
 * The breakers of the outside endpoints that one pass calls. A whole pass is the probe, and not one call: an endpoint
 * that answers reads and hangs on writes must stay open.
 */
export class EndpointBreakers {
  readonly uses: Use[] = [];
  readonly #isolation: Isolation;
  readonly #cluster: string;
  readonly #keyDigest: string;
  readonly #wasParked: boolean;
  readonly #admissions = new Map<string, Promise<Use>>();

  constructor(isolation: Isolation, { cluster, namespace, name }: Key, wasParked: boolean) {
    this.#isolation = isolation;
    this.#cluster = cluster;
    this.#keyDigest = fractionOf([isolation.ports.functionName, namespace, name].join('/')).toFixed(10);
    this.#wasParked = wasParked;
  }

  use(endpoint: string): Promise<Use> {
    return remember(this.#admissions, endpoint, async () => {
      const use = await this.#admit(endpoint);
      this.uses.push(use);
      return use;
    });
  }

  /** A probe that fails reads like any refused call, so the status of its object does not change with each probe. */
  noteOutage(use: Use, outage: string): void {
    use.outage ??= outage;
    if (use.probeMs !== undefined) use.refusal = breakerMessage(use.endpoint, use.breaker.cause);
  }

  /** Tells the breakers what the pass saw. A pass that was cut short proves no recovery. */
  async settle(ranToItsEnd: boolean): Promise<void> {
    const { breakers, parking, now } = this.#isolation;
    const settle = async ({ endpoint, breaker, outage, answered }: Use): Promise<void> => {
      const id = { cluster: this.#cluster, endpoint };
      if (outage) {
        await breakers.change(id, (current) => afterFailure(current, this.#keyDigest, outage, now()));
      } else if (answered && ranToItsEnd && breaker.failures > 0) {
        const changed = await breakers.change(id, (current) => afterAnswer(current, now()));
        if (changed && isOpen(changed.before)) await parking.recheckSoon(id);
      }
    };
    await Promise.all(this.uses.map(settle));
  }

  async #admit(endpoint: string): Promise<Use> {
    const { breakers, now } = this.#isolation;
    const id = { cluster: this.#cluster, endpoint };
    const mayProbe = (breaker: Breaker): boolean =>
      isOpen(breaker) && (isProbeDue(breaker, now()) || (!this.#wasParked && mayProbeEarly(breaker, now())));

    let breaker = await breakers.recent(id);
    if (stops(breaker, this.#keyDigest) && mayProbe(breaker)) {
      const probe = await breakers.change(id, (current) =>
        mayProbe(current) ? withProbe(current, now(), QUICK_PROBE_MS) : current,
      );
      const isLong = probe && probe.after.probes % LONG_PROBE_EVERY === 0;
      if (probe) return { endpoint, breaker, probeMs: isLong ? Infinity : QUICK_PROBE_MS };
      breaker = await breakers.recent(id);
    }
    const refusal = stops(breaker, this.#keyDigest) ? breakerMessage(endpoint, breaker.cause) : undefined;
    return { endpoint, breaker, refusal };
  }
}
