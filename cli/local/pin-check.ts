import type { Connection } from '../../shared/kube/connection.ts';
import { hasStatus } from '../../shared/kube/request.ts';
import { readRecord } from '../../shared/safety/driver.ts';
import { readClusterUid, repin, wrongCluster } from '../../shared/safety/pin.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import type { LocalConfig } from '../input/local-config.ts';
import { pinFileOf, readPin } from './pin-file.ts';

export class WrongCluster extends OutboardError {}

/**
 * For commands that only read: refuses a kubeconfig that is known to lead to another cluster than the one named.
 * It pins nothing. `stagePin` is asked if neither the settings nor `run` have a pin.
 */
export async function checkPin(
  connection: Connection,
  local: LocalConfig,
  stagePin?: () => Promise<string | undefined>,
): Promise<void> {
  const { cluster, settings, others = {} } = local;
  const file = settings.clusterUid ? undefined : pinFileOf(local);
  const inFile = file && readPin(file);
  const pinned = settings.clusterUid ?? inFile ?? (await stagePin?.());
  // With no section in the settings, the name claims nothing.
  if (pinned === undefined && !local.file) return;

  const seen = await readClusterUid(connection).catch(unlessForbidden);
  if (pinned !== undefined) {
    if (seen === undefined)
      console.error(
        `outboard: cannot check that this is cluster ${cluster}; allow get on namespace kube-system`,
      );
    else if (seen !== pinned)
      throw new WrongCluster(
        wrongCluster(cluster, { seen, pinned }, inFile ? `delete ${file}` : repin(cluster)),
      );
    return;
  }

  const record = await readRecord(connection).catch(unlessForbidden);
  const named = record?.driver?.type === 'stage' || Object.hasOwn(others, record?.cluster ?? '');
  const actual =
    Object.keys(others).find((name) => seen !== undefined && others[name] === seen) ??
    (named ? record?.cluster : undefined);
  if (actual !== undefined && actual !== cluster) {
    throw new WrongCluster(
      `the kubeconfig does not lead to cluster ${cluster}, but to ${actual}; pass the --context of ${cluster}`,
    );
  }
}

/** Not everyone who may read an object may read `kube-system`. */
function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
  return undefined;
}
