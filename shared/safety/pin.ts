import type { Connection } from '../kube/connection.ts';
import { namespaces } from '../kube/kinds.ts';
import { objectPath } from '../kube/request.ts';
import type { KubeObject } from '../kube/types.ts';
import { checkDeadline, type Hold } from './hold.ts';
import { RECORD } from './rules.ts';

/** For clusters with no `clusterUid`. It must be neither in the table, which may be lost, nor in the cluster. */
export interface Pins {
  /** Pins this UID if there is no pin yet. Returns the pin that stands. */
  pin(cluster: string, uid: string): Promise<string>;
  /** The instruction for pinning a rebuilt cluster again. */
  fix(cluster: string): string;
}

export const repin = (cluster: string): string =>
  `pin it again with \`outboard cluster add ${cluster} --repin\``;

/** Lasts as long as the process. */
export function memoryPins(): Pins {
  const pins = new Map<string, string>();
  return {
    pin: async (cluster, uid) => pins.get(cluster) ?? (pins.set(cluster, uid), uid),
    fix: () => 'restart Outboard',
  };
}

export async function readClusterUid(connection: Connection): Promise<string> {
  const path = objectPath(namespaces, { name: RECORD.namespace });
  return (await connection.json<KubeObject>({ method: 'GET', path }, checkDeadline())).metadata.uid;
}

export async function pinHold(
  connection: Connection,
  { cluster, clusterUid }: { cluster: string; clusterUid?: string },
  pins: Pins,
): Promise<Hold | undefined> {
  const seen = await readClusterUid(connection);
  const pinned = clusterUid ?? (await pins.pin(cluster, seen));
  if (seen === pinned) return undefined;
  const fix = clusterUid ? repin(cluster) : pins.fix(cluster);
  return { reason: 'WrongCluster', message: wrongCluster(cluster, { seen, pinned }, fix) };
}

export const wrongCluster = (cluster: string, uids: { seen: string; pinned: string }, fix: string): string =>
  `the kubeconfig does not lead to cluster ${cluster}: kube-system has UID ${uids.seen}, not ${uids.pinned}; ` +
  `fix the kubeconfig or, if the cluster was rebuilt, ${fix}`;
