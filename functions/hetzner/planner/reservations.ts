import { groupBy } from '../../../shared/collections.ts';
import { MINUTE } from '../../../shared/duration.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import { NOT_READY_TAINT, RESERVED_TAINT, RESERVED_WITH, sameTaint } from '../labels.ts';
import { isPending, tolerates, type Pod } from '../pods.ts';
import type { Cluster } from './cluster.ts';
import type { Host } from './hosts.ts';
import type { Plan } from './plan.ts';
import type { Purchase } from './purchase.ts';

// The scheduler does not know the plan. Left alone, it gives the first node to whichever pods are first in its queue,
// until the last few fit nowhere. So each new node is tainted for a while, and only its own pods tolerate that.

/** From registration. It bounds the wait for a slow sibling, and the harm of any wrong guess. */
const LONGEST_MS = 2 * MINUTE;

/** The purchases to reserve. None is needed if the pods are all alike, or all go to one node. */
export function worthReserving(cluster: Cluster, { seated, purchases }: Plan): Set<Purchase> {
  const loads = [...seated.values(), ...purchases.map(({ pods }) => pods)]
    .map((pods) => pods.filter(isPending))
    .filter((pods) => pods.length > 0);
  const shapes = new Set(loads.flat().map((pod) => cluster.shapes.of(pod)));
  if (loads.length < 2 || shapes.size < 2) return new Set();
  return new Set(purchases.filter((each) => each.pods.some(isPending) && !holdsUpStart(cluster, each)));
}

/** A DaemonSet that is meant to run before the node is ready may be what makes it ready. */
function holdsUpStart({ daemons }: Cluster, { pool }: Purchase): boolean {
  const early = [NOT_READY_TAINT, ...(pool.spec.template.spec.startupTaints ?? [])];
  return daemons.some(
    ({ placement: { tolerations } }) =>
      !tolerates(tolerations, RESERVED_TAINT) && early.some((taint) => tolerates(tolerations, taint)),
  );
}

/** Nodes that were bought together. They open together too, or a late one's pods would stray onto the others. */
export interface Batch {
  /** The pods that have yet to be let onto the node planned for them. */
  uninvited: { pod: Pod; claim: string }[];
  /** The nodes that bear the taint, and how much longer each should. */
  closed: { host: Host; remainsMs: number }[];
}

export const isReserved = ({ node }: Pick<Host, 'node'>): boolean =>
  node?.spec?.taints?.some((taint) => sameTaint(taint, RESERVED_TAINT)) ?? false;

export function batchesOf({ hosts, snapshot: { nowMs } }: Cluster, seated: Plan['seated']): Batch[] {
  const batchOf = ({ claim }: Host) => claim?.metadata.annotations?.[RESERVED_WITH];
  const isComing = (host: Host) => batchOf(host) && !isTrue(host.claim ?? {}, 'Registered');
  const members = hosts.filter((host) => !host.leaving && (isReserved(host) || isComing(host)));
  return [...groupBy(members, batchOf).values()].map((batch) => {
    const expected = batch.flatMap(
      (host) => seated.get(host)?.flatMap((pod) => (isPending(pod) ? [{ pod, host }] : [])) ?? [],
    );
    const remainsFor = ({ claim }: Host): number => {
      if (!claim || expected.length === 0) return 0;
      const registered = isTrue(claim, 'Registered') ? conditionOf(claim, 'Registered') : undefined;
      return Math.max(0, (Date.parse(registered?.lastTransitionTime ?? '') || nowMs) + LONGEST_MS - nowMs);
    };
    return {
      // Not before the launch, which may fail or change the node's size: a toleration cannot be taken back.
      uninvited: expected.flatMap(({ pod, host: { claim } }) =>
        claim?.status?.providerID &&
        !tolerates(pod.spec?.tolerations, { ...RESERVED_TAINT, value: claim.metadata.name })
          ? [{ pod, claim: claim.metadata.name }]
          : [],
      ),
      closed: batch.filter(isReserved).map((host) => ({ host, remainsMs: remainsFor(host) })),
    };
  });
}
