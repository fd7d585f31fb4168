import { operators } from '../../functions/operators.ts';
import { functionMode } from '../../shared/config/lookup.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { recordingToFolder } from '../../shared/recording/folder.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { digestOf } from '../../shared/safety/driver.ts';
import { structuredLog } from '../../shared/util/logger.ts';
import { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import { withConfig, withExamples, withKubeconfig, type Define } from '../input/command.ts';
import { localConfig } from '../input/local-config.ts';
import { Embedded } from '../local/embedded.ts';
import { onlyWhileLeading } from '../local/leader-fence.ts';
import { becomeDriver, requirePinned, runDriver, runPins } from '../local/run-guards.ts';
import { serve, withHealthAddress } from '../local/serve.ts';
import { statePath, TableWithStateFile } from '../local/state-file.ts';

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
  const recording = options.record === undefined ? [] : [recordingToFolder(options.record)];
  const [driver, pins] = [runDriver(cluster), runPins(local, log)];
  const drives = operators.some(({ declaration }) => functionMode(settings, declaration) === 'active');
  await requirePinned(connection, local, pins);
  if (drives) await becomeDriver(connection, driver, options.takeOver ?? false, log);

  const gate = { driver: () => driver, pins };
  const platform = { config, credential: readCredential, gate, now: Date.now, log, metrics };
  await serve({
    // Each driver has its own Lease. One that was taken over still runs, and must not keep the new one on standby.
    leaseName: `outboard-${drives ? 'run' : 'observe'}-${digestOf(describeDriver(driver.identity))}`,
    connection,
    healthAddress: options.healthAddress,
    log,
    metrics,
    start(leading) {
      const middleware = [onlyWhileLeading(leading), ...recording];
      const table = new TableWithStateFile(statePath(options), cluster, log);
      return new Embedded({ ...platform, middleware, table, cluster, connection, operators }).start();
    },
  });
}
