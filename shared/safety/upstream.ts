import type { ClusterSettings } from '../config/schema.ts';
import type { Connection } from '../kube/connection.ts';
import { leases } from '../kube/kinds.ts';
import { collectionPath } from '../kube/request.ts';
import { checkDeadline, type Hold } from './hold.ts';

type Lease = NonNullable<typeof leases.shape>;
const CLOCK_SKEW_MS = 5000;
const DEFAULT_DURATION_SECONDS = 15;

export function isLive({ spec }: Pick<Lease, 'spec'>, nowMs: number): boolean {
  const renewedAt = Date.parse(spec?.renewTime ?? spec?.acquireTime ?? '');
  const durationMs = (spec?.leaseDurationSeconds ?? DEFAULT_DURATION_SECONDS) * 1000;
  return !!spec?.holderIdentity && nowMs < renewedAt + durationMs + CLOCK_SKEW_MS;
}

/** One call, whichever namespace the operator was installed in. */
async function find(connection: Connection, reference: string): Promise<Lease[]> {
  const [name, namespace] = reference.split('/').reverse();
  // Version 0 is answered from the API server's memory, so the Leases of a thousand nodes cost nothing.
  const query = { fieldSelector: `metadata.name=${name}`, resourceVersion: '0' };
  const request = { method: 'GET', path: collectionPath(leases, namespace), query } as const;
  return (await connection.json<{ items: Lease[] }>(request, checkDeadline())).items;
}

export async function upstreamHold(
  connection: Connection,
  settings: ClusterSettings,
  family: string,
  now: () => number,
): Promise<Hold | undefined> {
  const references = settings.upstreamLeases?.[family] ?? [];
  const found = await Promise.all(references.map((reference) => find(connection, reference)));
  const live = found.flat().find((lease) => isLive(lease, now()));
  if (!live) return undefined;
  const { namespace, name } = live.metadata;
  return {
    reason: 'UpstreamRunning',
    message:
      `another ${family} operator is running: ${live.spec?.holderIdentity} holds Lease ${namespace}/${name}; ` +
      `stop it with \`kubectl -n ${namespace} scale deployment NAME --replicas 0\`, and Outboard starts by itself`,
  };
}
