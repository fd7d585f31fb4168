import { API_SERVER } from '../effects/endpoint.ts';
import type { Connection } from '../kube/connection.ts';
import { SECOND } from '../util/duration.ts';
import { afterAnswer, isOpen, isProbeDue, opened, withProbe } from './breaker.ts';
import type { BreakerId } from './breakers.ts';
import { checkApiServer, type Health } from './outage.ts';
import type { Shares } from './shares.ts';

const QUICK_CHECK_MS = 2 * SECOND;
const LONG_CHECK_MS = 10 * SECOND;
/** Most probes are quick, because waiting is what a dead cluster costs. The others find one that is only slow. */
const LONG_PROBE_EVERY = 8;
const VERDICT_FRESH_MS = 5 * SECOND;

/** Operators with a kubeconfig of their own may reach the cluster by another way, so they have their own breaker. */
export const apiServerName = (ownKubeconfigOf?: string): string =>
  ownKubeconfigOf ? `${API_SERVER} (by the kubeconfig for ${ownKubeconfigOf})` : API_SERVER;

/** The breaker of one cluster's API server, as one invocation uses it. Only a failed health check opens it. */
export class ClusterBreaker {
  readonly id: BreakerId;
  readonly connection: Connection;
  readonly #shares: Shares;
  #admission: Promise<string | undefined> | undefined;
  #check: { cause: Promise<string | undefined>; endedAt?: number } | undefined;

  constructor(shares: Shares, id: BreakerId, connection: Connection) {
    this.#shares = shares;
    this.id = id;
    this.connection = connection;
  }

  /** Why the cluster must not be called, if that is so. When a probe is due, this makes it. */
  outage(): Promise<string | undefined> {
    return (this.#admission ??= this.#admit());
  }

  /** Checks a cluster that has gone quiet, and opens the breaker if it is down. Returns the cause then. */
  check(): Promise<string | undefined> {
    const { now, breakers } = this.#shares.isolation;
    const last = this.#check;
    if (last && now() - (last.endedAt ?? Infinity) < VERDICT_FRESH_MS) return last.cause;
    const run = async (): Promise<string | undefined> => {
      const health = await this.#health(() => this.#shares.mayWait(this.id.cluster, API_SERVER));
      check.endedAt = now();
      if (health.type !== 'down') return undefined;
      await breakers.change(this.id, (current) => opened(current, health.cause, now()));
      return health.cause;
    };
    const check: { cause: Promise<string | undefined>; endedAt?: number } = { cause: run() };
    this.#check = check;
    return check.cause;
  }

  async #admit(): Promise<string | undefined> {
    const { now, breakers, parking } = this.#shares.isolation;
    const seen = await breakers.recent(this.id);
    if (!isOpen(seen)) return undefined;
    if (!isProbeDue(seen, now())) return seen.cause;
    const probe = await breakers.change(this.id, (current) =>
      isOpen(current) && isProbeDue(current, now()) ? withProbe(current, now(), QUICK_CHECK_MS) : current,
    );
    if (!probe) return isOpen(await breakers.recent(this.id)) ? seen.cause : undefined;

    const isLong = probe.before.probes % LONG_PROBE_EVERY === 0;
    const health = await this.#health(async () => isLong && this.#shares.mayProbe());
    if (health.type === 'down') return seen.cause;
    if (health.type === 'unknown') return undefined;
    await breakers.change(this.id, (current) => afterAnswer(current, now()));
    await parking.recheckSoon(this.id);
    return undefined;
  }

  #health(mayGoOn: () => Promise<boolean>): Promise<Health> {
    const limits = { quickMs: QUICK_CHECK_MS, longMs: LONG_CHECK_MS, mayGoOn, signal: this.#shares.ended };
    return checkApiServer(this.connection, limits);
  }
}
