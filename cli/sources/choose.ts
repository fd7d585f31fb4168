import { Option, type Command } from 'commander';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterName } from '../../shared/config/fields.ts';
import { loadConfig } from '../../shared/config/load.ts';
import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import type { StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { InputError } from '../../shared/util/errors.ts';
import { localConfig } from '../input/local-config.ts';
import { checkPin } from '../local/pin-check.ts';
import type { Source } from './source.ts';

export interface SourceOptions extends StageChoice, KubeconfigChoice {
  config?: string;
  cluster?: string;
}

/** Adds the flags that choose a cluster in place of a stage. */
export const orKubeconfig = (command: Command): Command =>
  command
    .addOption(new Option('--kubeconfig <file>', "read this kubeconfig's cluster, and not a stage"))
    .addOption(new Option('--context <name>', "read this context's cluster, and not a stage"));

export const namesStage = ({ stage, region }: StageChoice): boolean =>
  !!(stage ?? region ?? process.env.OUTBOARD_STAGE);

export const hasKubeconfig = ({ kubeconfig, context }: KubeconfigChoice): boolean =>
  (kubeconfig ?? context) !== undefined;

export const isSetUpForStage = ({ eks, kubeconfig, kubeconfigs }: ClusterSettings): boolean =>
  !!(eks ?? kubeconfig ?? kubeconfigs);

/** Whether the flags ask for a cluster. Flags for both are refused, because one would be ignored. */
export function asksForCluster(options: SourceOptions): boolean {
  if (hasKubeconfig(options) && (options.stage ?? options.region) !== undefined)
    throw new InputError(
      'pass --stage for a deployed stage, or --kubeconfig or --context for a cluster, and not both',
    );
  return hasKubeconfig(options);
}

// Each is loaded when it is chosen: a cluster needs no AWS client, and a stage needs no reconciler.

export async function openStage(options: SourceOptions): Promise<Source> {
  const [{ StageSource }, { fleetOf }] = await Promise.all([
    import('./stage.ts'),
    import('../fleet/fleet.ts'),
  ]);
  return new StageSource(fleetOf(options));
}

export async function openCluster(options: SourceOptions) {
  const { ClusterSource } = await import('./cluster.ts');
  const local = localConfig(options);
  const source = new ClusterSource(local, options);
  await checkPin(source.connection, local).catch((error: unknown) => {
    source.close();
    throw error;
  });
  // Where nothing here names the cluster, it goes by what its driver calls it. A cluster that is down is reported later.
  const named = !local.file && !options.cluster && (await source.record().catch(() => undefined))?.cluster;
  if (!named || !clusterName.safeParse(named).success) return source;
  source.close();
  return new ClusterSource(localConfig({ ...options, cluster: named }), options);
}

/** With no flag for either, it is the stage if the settings are made for one, and else the current context. */
export function openSource(options: SourceOptions): Promise<Source> {
  const isDeployed = (): boolean =>
    Object.values(loadConfig(options.config, descriptors).clusters).some(isSetUpForStage);
  return !asksForCluster(options) && (namesStage(options) || isDeployed())
    ? openStage(options)
    : openCluster(options);
}
