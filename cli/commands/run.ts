import { operators as all } from '../../functions/operators.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { recordingToFolder } from '../../shared/recording/folder.ts';
import { structuredLog } from '../../shared/util/logger.ts';
import { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import { chooseOperators, withConfig, withExamples, withKubeconfig, type Define } from '../input/command.ts';
import { localConfig } from '../input/local-config.ts';
import { startDriving } from '../local/driving.ts';
import { Embedded } from '../local/embedded.ts';
import { onlyWhileLeading } from '../local/leader-fence.ts';
import { serve, withHealthAddress } from '../local/serve.ts';
import { statePath, TableWithStateFile } from '../local/state-file.ts';

interface Options extends KubeconfigChoice {
  config?: string;
  cluster?: string;
  healthAddress?: string;
  operators?: string;
  record?: string;
  takeOver?: boolean;
}

export const define: Define = (command) => {
  withHealthAddress(withConfig(withKubeconfig(withExamples(command, 'outboard run --context staging'))))
    .option('--cluster <name>', "the cluster's section of the settings")
    .option('--operators <names>', 'only these operators, separated by commas')
    .option('--record <dir>', 'save every pass below this folder, for `outboard replay`')
    .option('--take-over', 'drive the cluster even if another Outboard does, which then stops')
    .action(run);
};

async function run(options: Options): Promise<void> {
  const local = localConfig(options);
  const { cluster, config } = local;
  const connection = connectTo(options);
  const [log, metrics] = [structuredLog(), new PrometheusMetrics()];
  const recording = options.record === undefined ? [] : [recordingToFolder(options.record)];
  const declarations = chooseOperators(
    all.map(({ declaration }) => declaration),
    options.operators,
  );
  const operators = all.filter(({ declaration }) => declarations.includes(declaration));
  const { gate, leaseName } = await startDriving(local, { ...options, connection, operators, log });
  const platform = {
    config,
    credential: readCredential,
    gate,
    history: new ClusterHistory(connection, log),
    now: Date.now,
    log,
    metrics,
  };
  await serve({
    leaseName,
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
