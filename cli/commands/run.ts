import { operators } from '../../functions/operators.ts';
import { readCredential } from '../../shared/config/credentials.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { structuredLog } from '../../shared/logger.ts';
import { PrometheusMetrics } from '../../shared/prometheus.ts';
import { connectTo, withConfig, withExamples, withKubeconfig, type Define } from '../command.ts';
import { Embedded } from '../embedded.ts';
import { localConfig } from '../local-config.ts';
import { serve, withHealthAddress } from '../serve.ts';

interface Options extends KubeconfigChoice {
  config?: string;
  cluster?: string;
  healthAddress?: string;
}

export const define: Define = (command) => {
  withHealthAddress(withConfig(withKubeconfig(withExamples(command, 'outboard run --context staging'))))
    .option('--cluster <name>', "the cluster's section of the settings")
    .action(run);
};

async function run(options: Options): Promise<void> {
  const { cluster, config } = localConfig(options);
  const connection = connectTo(options);
  const [log, metrics] = [structuredLog(), new PrometheusMetrics()];
  const platform = { config, credential: readCredential, middleware: [], now: Date.now, log, metrics };
  await serve({
    leaseName: 'outboard-run',
    connection,
    healthAddress: options.healthAddress,
    log,
    metrics,
    start: () => new Embedded({ ...platform, cluster, connection, operators }).start(),
  });
}
