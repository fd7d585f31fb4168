import { controllerOf, sumResources, type Resources } from '../../../shared/index.ts';
import { compareText, groupBy } from '../../../shared/util/collections.ts';
import { HOSTNAME } from '../apis/labels.ts';
import { isDaemonPod, requestsOf, type Pod } from '../apis/pods.ts';
import type { Labels } from '../apis/requirements.ts';
import {
  accepts,
  readsZoneLabel,
  requiredAlternativesOf,
  SOFT_TAINTS,
  type NodeInfo,
  type Placement,
} from './placement.ts';
import { hostPortsOf, type HostPort } from './ports.ts';
import type { Snapshot } from './snapshot.ts';

export interface Daemon {
  uid: string;
  /** `namespace/name`. */
  name: string;
  placement: Placement;
  requests: Resources;
  ports: HostPort[];
}

export const ownerUidOf = (pod: Pod): string | undefined => controllerOf(pod)?.uid;

const newestFirst = ({ metadata: a }: Pod, { metadata: b }: Pod): number =>
  compareText(b.creationTimestamp, a.creationTimestamp) || compareText(a.uid, b.uid);

export function daemonsOf({ daemonSets = [], pods, cloud }: Snapshot): Daemon[] {
  const podsByOwner = groupBy(pods.filter(isDaemonPod), ownerUidOf);
  return daemonSets.map(({ metadata: { uid, namespace, name }, spec: set }) => {
    // A real pod shows what admission adds, but its node affinity has been rewritten to name its node.
    const spec = podsByOwner.get(uid)?.sort(newestFirst)[0]?.spec ?? set?.template.spec;
    const placement = {
      alternatives: requiredAlternativesOf(set?.template.spec, cloud.labels),
      tolerations: [...(spec?.tolerations ?? []), SOFT_TAINTS],
      byZoneLabel: readsZoneLabel(set?.template.spec),
    };
    return {
      uid,
      name: `${namespace}/${name}`,
      placement,
      requests: requestsOf(spec),
      ports: hostPortsOf(spec),
    };
  });
}

/** What these DaemonSets will take of a node, whether or not it gains the `late` labels. */
export function overheadOn(place: Omit<NodeInfo, 'name'>, daemons: readonly Daemon[], late?: Labels) {
  const later = late &&
    daemons.length > 0 && { ...place, labels: { [HOSTNAME]: '', ...late, ...place.labels } };
  const running = daemons.filter(
    ({ placement }) => accepts(placement, place) || (later && accepts(placement, later)),
  );
  return {
    running,
    requests: sumResources(running.map(({ requests }) => requests)),
    ports: running.flatMap(({ ports }) => ports),
  };
}
