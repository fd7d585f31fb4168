import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import type { Table } from '../effects/table.ts';
import type { Connection } from '../kube/connection.ts';
import { leases } from '../kube/kinds.ts';
import { collectionPath, KubeError } from '../kube/request.ts';
import { MINUTE, SECOND } from '../util/duration.ts';
import { readAnswer, succeeded } from '../util/http.ts';
import { checkDeadline } from './hold.ts';

export type Lease = NonNullable<typeof leases.shape>;

/** `unknown`: it has a holder, and we have neither seen a renewal nor watched it for a whole term. */
export type LeaseState = 'renewed' | 'unknown' | 'ended';

const DEFAULT_DURATION_SECONDS = 15;
/** How far the clocks of one cluster's API servers may be apart. */
const API_SERVER_SKEW_MS = 5 * MINUTE;
const MAX_LEASES = 20_000;

const observationSchema = z.object({
  version: z.literal(1),
  /** Changes with each renewal. The time in it is compared only with itself. */
  renewal: z.string(),
  /** When we first saw that renewal, by our clock. */
  since: z.number(),
  state: z.enum(['renewed', 'unknown', 'ended']),
});
type Observation = z.infer<typeof observationSchema>;

export interface Vantage {
  cluster: string;
  connection: Connection;
  now(): number;
  /** Carries observations from one Lambda instance to the next. Losing it costs one more term of waiting. */
  table?: Table;
}

export const termOf = ({ spec }: Lease): number =>
  (spec?.leaseDurationSeconds ?? DEFAULT_DURATION_SECONDS) * SECOND;

const renewalOf = ({ metadata, spec }: Lease): string =>
  [metadata.uid, spec?.holderIdentity, spec?.renewTime, spec?.acquireTime].join(' ');

/** Tells whether another program still renews its Lease, without trusting that program's clock. */
export class LeaseObserver {
  readonly #seen = new LRUCache<string, Observation>({ maxSize: MAX_LEASES, sizeCalculation: () => 1 });

  async stateOf(lease: Lease, vantage: Vantage): Promise<LeaseState> {
    if (!lease.spec?.holderIdentity) return 'ended';
    const { namespace, name, uid } = lease.metadata;
    const { cluster, table } = vantage;
    const item = { partition: `upstream/${cluster}`, id: `${namespace}/${name}` };
    const renewal = renewalOf(lease);

    // A cluster chooses its own UIDs, so the key names the cluster too.
    const key = `${cluster}/${uid}`;
    const own = this.#seen.get(key);
    const stored = own?.renewal === renewal ? own : observationSchema.safeParse(await table?.get(item)).data;
    const next = await observe(lease, stored ?? own, vantage);
    if (next !== stored) await table?.update(item, next);
    this.#seen.set(key, next);
    return next.state;
  }
}

/** Returns `last` itself if nothing new was learned. */
async function observe(lease: Lease, last: Observation | undefined, vantage: Vantage): Promise<Observation> {
  const [renewal, now] = [renewalOf(lease), vantage.now()];
  if (!last) {
    const { current, idleMs } = await readAgain(lease, vantage);
    const longOver = current === renewal && idleMs > termOf(lease) + API_SERVER_SKEW_MS;
    return { version: 1, renewal, since: now, state: longOver ? 'ended' : 'unknown' };
  }
  if (last.renewal !== renewal) return { version: 1, renewal, since: now, state: 'renewed' };
  if (last.state === 'ended') return last;
  // Our own clock was set back.
  if (now < last.since - termOf(lease)) return { ...last, since: now };
  if (now < last.since + termOf(lease)) return last;
  const { current = renewal } = await readAgain(lease, vantage);
  return current === renewal
    ? { ...last, state: 'ended' }
    : { version: 1, renewal: current, since: vantage.now(), state: 'renewed' };
}

/**
 * Reads from etcd, because an API server whose cache is stuck would show a live Lease as unchanged. `idleMs` is how
 * long ago the API server took the last write, by its own clock, and NaN if it does not say.
 */
async function readAgain({ metadata }: Lease, { connection }: Vantage) {
  const query = { fieldSelector: `metadata.name=${metadata.name}` };
  const request = { method: 'GET', path: collectionPath(leases, metadata.namespace), query } as const;
  const { reply, headers } = await readAnswer(await connection.open(request, checkDeadline()));
  if (!succeeded(reply)) throw new KubeError(reply);
  const [lease] = (reply.body as { items: Lease[] }).items;
  const writes = lease?.metadata.managedFields?.map(({ time }) => Date.parse(time ?? '')) ?? [];
  const idleMs = writes.length > 0 ? Date.parse(headers.date ?? '') - Math.max(...writes) : NaN;
  return { current: lease && renewalOf(lease), idleMs };
}
