import { operators } from '../../functions/operators.ts';
import { readCredential } from '../../shared/config/credentials.ts';
import { modeOf } from '../../shared/config/lookup.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { structuredLog } from '../../shared/logger.ts';
import { PrometheusMetrics } from '../../shared/prometheus.ts';
import { recordingToFolder } from '../../shared/recording/folder.ts';
import { digestOf } from '../../shared/safety/record.ts';
import { connectTo, withConfig, withExamples, withKubeconfig, type Define } from '../command.ts';
import { Embedded } from '../embedded.ts';
import { localConfig } from '../local-config.ts';
import { becomeDriver, requirePinned, runDriver, runPins } from '../run-guards.ts';
import { serve, withHealthAddress } from '../serve.ts';
import { statePath, TableWithStateFile } from '../state-file.ts';

interface Options extends KubeconfigChoice {
  config?: string;
  cluster?: string;
  healthAddress?: string;
  record?: string;
  takeOver?: boolean;
}

export const define: Define = (command) => {
  withHealthAddress(withConfig(withKubeconfig(withExamples(command, 'outboard run --context staging'))))
    .option('--cluster <name>', "the cluster's section of the settings")
    .option('--record <dir>', 'save every pass below this folder, for `outboard replay`')
    .option('--take-over', 'drive the cluster even if another Outboard does, which then stops')
    .action(run);
};

async function run(options: Options): Promise<void> {
  const local = localConfig(options);
  const { cluster, config, settings } = local;
  const connection = connectTo(options);
  const [log, metrics] = [structuredLog(), new PrometheusMetrics()];
  const middleware = options.record === undefined ? [] : [recordingToFolder(options.record)];
  const [driver, pins] = [runDriver(cluster), runPins(local, log)];
  const drives = operators.some(({ declaration }) => modeOf(settings, declaration.family) === 'active');
  await requirePinned(connection, local, pins);
  if (drives) await becomeDriver(connection, driver, options.takeOver ?? false, log);

  const gate = { driver: () => driver, pins };
  const platform = { config, credential: readCredential, gate, middleware, now: Date.now, log, metrics };
  await serve({
    // Per driver: one that has been taken over from still runs, and must not keep the next standing by.
    leaseName: `outboard-${drives ? 'run' : 'observe'}-${digestOf(driver.name)}`,
    connection,
    healthAddress: options.healthAddress,
    log,
    metrics,
    start() {
      const table = new TableWithStateFile(statePath(options), cluster, log);
      return new Embedded({ ...platform, table, cluster, connection, operators }).start();
    },
  });
}
