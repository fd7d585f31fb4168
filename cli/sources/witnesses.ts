import type { DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { localConfig } from '../input/local-config.ts';
import { checkPin, WrongCluster } from '../local/pin-check.ts';
import { hasKubeconfig, isSetUpForStage, namesStage, openStage, type SourceOptions } from './choose.ts';
import { ClusterSource } from './cluster.ts';
import type { Past } from './explain.ts';
import type { Source } from './source.ts';

/** Who answers `outboard why`. The cluster knows the present, and whatever drives it knows the past. */
export interface Witnesses {
  cluster: string;
  /** An error if the cluster cannot be read. */
  present: Source | Error;
  past: Past;
  driver?: DriverIdentity;
  /** The stage's functions read the cluster, so no kubeconfig is needed. */
  withoutKubeconfig?: boolean;
  close(): void;
}

/** With `prefersStage`, a stage's functions are asked unless a kubeconfig is named, since they have the cloud's token. */
export async function openWitnesses(
  options: SourceOptions,
  { prefersStage }: { prefersStage: boolean },
): Promise<Witnesses> {
  const local = localConfig(options);
  const { cluster } = local;
  const usesStage = (driver?: DriverIdentity): boolean =>
    namesStage(options) || (isSetUpForStage(local.settings) && driver?.type !== 'run');
  const stageOnly = async (): Promise<Witnesses> => {
    const stage = await openStage({ ...options, cluster });
    return { cluster, present: stage, past: stage, withoutKubeconfig: true, close: () => stage.close() };
  };
  if (prefersStage && usesStage() && !hasKubeconfig(options)) return stageOnly();

  let direct: ClusterSource;
  try {
    direct = new ClusterSource(local, options);
  } catch (error) {
    if (!usesStage() || hasKubeconfig(options)) throw error;
    return stageOnly();
  }
  const stagePin = async () =>
    usesStage() ? (await import('../local/stage-pin.ts')).readStagePin(cluster, options) : undefined;
  const { problem, driver } = await checkPin(direct.connection, local, stagePin)
    .then(async () => ({ problem: undefined, driver: (await direct.record())?.driver }))
    .catch((error: Error) => ({ problem: error, driver: undefined }));
  // The history of `run` is filed by API server, so it would be that of the wrong cluster too.
  if (problem instanceof WrongCluster && !usesStage()) throw problem;
  const past = usesStage(driver) ? await openStage({ ...options, cluster }) : direct;
  return {
    cluster,
    present: problem ?? direct,
    past,
    driver,
    close: () => [direct, past].forEach((each) => each.close()),
  };
}
