import { compareText, groupBy } from '../../../shared/collections.ts';
import { controllerOf } from '../../../shared/kube/types.ts';
import { isDaemonPod, requestsOf, type Pod } from '../pods.ts';
import { sumResources, type Resources } from '../quantity.ts';
import { accepts, requiredAlternativesOf, SOFT_TAINTS, type Place, type Placement } from './placement.ts';
import { hostPortsOf, type HostPort } from './ports.ts';
import type { Snapshot } from './snapshot.ts';

export interface Daemon {
  uid: string;
  placement: Placement;
  requests: Resources;
  ports: HostPort[];
}

export const ownerUidOf = (pod: Pod): string | undefined => controllerOf(pod)?.uid;

const newestFirst = ({ metadata: a }: Pod, { metadata: b }: Pod): number =>
  compareText(b.creationTimestamp, a.creationTimestamp) || compareText(a.uid, b.uid);

export function daemonsOf({ daemonSets = [], pods }: Snapshot): Daemon[] {
  const podsByOwner = groupBy(pods.filter(isDaemonPod), ownerUidOf);
  return daemonSets.map(({ metadata: { uid }, spec: set }) => {
    // A real pod shows what admission adds, but its node affinity has been rewritten to name its node.
    const spec = podsByOwner.get(uid)?.sort(newestFirst)[0]?.spec ?? set?.template.spec;
    const placement = {
      alternatives: requiredAlternativesOf(set?.template.spec),
      tolerations: [...(spec?.tolerations ?? []), SOFT_TAINTS],
    };
    return { uid, placement, requests: requestsOf(spec), ports: hostPortsOf(spec) };
  });
}

/** What these DaemonSets will take of a node. */
export function overheadOn(place: Omit<Place, 'name'>, daemons: readonly Daemon[]) {
  const running = daemons.filter(({ placement }) => accepts(placement, place));
  return {
    requests: sumResources(running.map(({ requests }) => requests)),
    ports: running.flatMap(({ ports }) => ports),
  };
}
