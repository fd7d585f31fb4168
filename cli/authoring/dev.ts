import { join, resolve } from 'node:path';
import colors from 'picocolors';
import { builtInNamed } from '../../functions/built-in.ts';
import type { Project } from '../../infra/project/find.ts';
import { loadProject } from '../../infra/project/load.ts';
import { CONFIG_FILE } from '../../shared/config/load.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { loadOperators, withOperators } from '../../shared/operator/assemble.ts';
import { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { recordingToFolder } from '../../shared/recording/folder.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import { shutdownSignal } from '../input/command.ts';
import { localConfig, type LocalConfig } from '../input/local-config.ts';
import { startDriving } from '../local/driving.ts';
import { Embedded } from '../local/embedded.ts';
import { onlyWhileLeading } from '../local/leader-fence.ts';
import { serve } from '../local/serve.ts';
import { statePath, TableWithStateFile } from '../local/state-file.ts';
import { printingPasses, say, terminalLog } from '../output/pass-lines.ts';
import { namedCluster, sandboxCluster, type DevCluster } from './dev-cluster.ts';
import { SourceWatcher } from './watch-files.ts';

export interface DevOptions extends KubeconfigChoice {
  config?: string;
  cluster?: string;
  record?: string;
  takeOver?: boolean;
}

/** The project's operators and settings, as the files are now. */
async function compile(project: Project, options: DevOptions, { isSandbox }: DevCluster) {
  const { operators: added, builtIn, sources } = await loadProject(project);
  const descriptors = withOperators(builtInNamed(builtIn), added);
  const own = added.flatMap((each) => ('load' in each ? each.declarations : each.declaration));
  const local = isSandbox ? forSandbox(options, descriptors) : localConfig(options, descriptors);
  const all = descriptors.flatMap(({ declarations }) => declarations);
  return { operators: await loadOperators(descriptors), all, own, local, sources };
}

/** The sandbox is none of the clusters in the settings. It borrows the section of one only if that is named. */
function forSandbox(options: DevOptions, descriptors: Parameters<typeof localConfig>[1]): LocalConfig {
  const { cluster, config, settings: written } = localConfig(options, descriptors, { unnamed: 'defaults' });
  const settings = { ...written, clusterUid: undefined };
  return { cluster, settings, config: { ...config, clusters: { [cluster]: settings } } };
}

export async function develop(project: Project, options: DevOptions): Promise<void> {
  process.setSourceMapsEnabled(true);
  const isNamed = options.kubeconfig !== undefined || options.context !== undefined;
  const target = isNamed ? namedCluster(options) : await sandboxCluster(shutdownSignal());
  try {
    await reloadOnSave(project, options, target);
  } finally {
    await target.stop();
  }
}

async function reloadOnSave(project: Project, options: DevOptions, target: DevCluster): Promise<void> {
  const [connection, log, metrics] = [connectTo(target.choice), terminalLog(), new PrometheusMetrics()];
  const recording = options.record === undefined ? [] : [recordingToFolder(options.record)];
  const first = await compile(project, options, target);
  const { cluster } = first.local;
  // The checks that follow need their permissions.
  if (target.isSandbox) await target.prepare([], first.all);
  const { gate, leaseName } = await startDriving(first.local, { ...options, ...first, connection, log });

  const start = (leading: () => boolean) => {
    // One table for all versions of the code, so that a key never runs in two of them at once.
    const table = new TableWithStateFile(statePath(target.choice), cluster, log);
    const platform = {
      cluster,
      connection,
      table,
      gate,
      history: new ClusterHistory(connection, log),
      credential: readCredential,
      now: Date.now,
      log,
      metrics,
    };
    const middleware = [printingPasses, onlyWhileLeading(leading), ...recording];
    let running: Embedded | undefined;
    let stopping: Promise<unknown> = Promise.resolve();

    const reload = async (): Promise<void> => {
      const startedAt = performance.now();
      const { operators, all, own, local, sources } = await compile(project, options, target);
      watcher.add(sources);
      await target.prepare(own, all);
      stopping = Promise.all([stopping, running?.stop()]);
      const verb = running ? 'Reloaded' : 'Loaded';
      running = new Embedded({ ...platform, config: local.config, operators, middleware }).start();
      const names = running.runtime.functions.map(({ declaration }) => declaration.name).join(', ');
      say(`${verb} ${names || 'nothing'} in ${Math.round(performance.now() - startedAt)} ms.`, colors.bold);
    };
    let reloading = Promise.resolve();
    const changed = (): void => {
      reloading = reloading.then(reload).catch((error: unknown) => {
        say(`${messageOf(error)}${running ? ' (the last version keeps running)' : ''}`, colors.red);
      });
    };
    const watcher = new SourceWatcher(changed);
    watcher.add([...first.sources, resolve(options.config ?? join(project.folder, CONFIG_FILE))]);
    changed();
    return {
      ready: true,
      async stop() {
        watcher.close();
        await reloading;
        await Promise.all([stopping, running?.stop()]);
      },
    };
  };
  await serve({ leaseName, connection, log, metrics, start });
}
