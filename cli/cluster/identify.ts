import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { readRecord, type DriverRecord } from '../../shared/safety/driver.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { InputError, OutboardError } from '../../shared/util/errors.ts';

/** Refuses a kubeconfig that is known to lead elsewhere. `certain` is false if nothing says either way. */
export async function identify(
  connection: Connection,
  cluster: string,
  { clusterUid }: Pick<ClusterSettings, 'clusterUid'>,
): Promise<{ record: DriverRecord; certain: boolean }> {
  const [uid, record] = await Promise.all([readClusterUid(connection), readRecord(connection)]);
  if (clusterUid !== undefined && uid !== clusterUid) {
    throw new OutboardError(
      `the kubeconfig does not lead to cluster ${cluster}: kube-system has UID ${uid}, not ${clusterUid}; pass its --context`,
    );
  }
  if (clusterUid === undefined && (record.cluster ?? cluster) !== cluster) {
    throw new InputError(
      `the kubeconfig leads to a cluster that was driven as "${record.cluster}", not ${cluster}; ` +
        `pass another --context or, if it is the same, pin it with \`outboard cluster add ${cluster} --repin\``,
    );
  }
  return { record, certain: clusterUid !== undefined || record.cluster === cluster };
}
