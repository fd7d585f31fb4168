import { EventBridgeBus } from '../../forwarder/eventbridge.ts';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { declarations } from '../../functions/declarations.ts';
import { enabledBy } from '../../infra/manifests/rbac.ts';
import { readWatchers } from '../../infra/manifests/watchers.ts';
import packageJson from '../../package.json' with { type: 'json' };
import { checkClusterName } from '../../shared/config/fields.ts';
import { roundTripWatch } from '../../shared/dispatch/round-trip.ts';
import { watchesOf } from '../../shared/dispatch/watches.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { serverVersion } from '../../shared/kube/discovery.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { HOUR } from '../../shared/util/duration.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { structuredLog } from '../../shared/util/logger.ts';
import { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import { chooseOperators, withExamples, withKubeconfig, type Define } from '../input/command.ts';
import { chooseFeatures, enableOption } from '../input/features.ts';
import { serve, withHealthAddress } from '../local/serve.ts';

interface Options extends KubeconfigChoice {
  cluster: string;
  bus: string;
  operators?: string;
  enable?: string;
  watches?: string;
  healthAddress?: string;
}

export const define: Define = (command) => {
  withHealthAddress(
    withKubeconfig(withExamples(command, 'outboard forward --cluster prod --bus outboard-prod')),
  )
    .requiredOption('--cluster <name>', "this cluster's name in outboard.yaml")
    .requiredOption('--bus <name>', 'the name or ARN of the event bus')
    .option('--operators <names>', 'watch only for these operators, separated by commas')
    .option('--watches <file>', 'also watch for operators of your own, as the chart describes them')
    .addOption(enableOption('also watch for the functions that these settings turn on'))
    .action(forward);
};

async function forward(options: Options): Promise<void> {
  const cluster = checkClusterName(options.cluster);
  const custom = options.watches === undefined ? [] : readWatchers(options.watches);
  const all = [...declarations.filter(({ name }) => !custom.some((each) => each.name === name)), ...custom];
  const chosen = enabledBy(chooseOperators(all, options.operators), chooseFeatures(options.enable));
  const watches = [...watchesOf(chosen), roundTripWatch(chosen)];
  const connection = connectTo(options);
  const bus = new EventBridgeBus(options.bus);
  await bus.check().catch((cause: unknown) => {
    const fix = 'check --bus, AWS_REGION and the AWS credentials';
    throw new OutboardError(`cannot use event bus ${options.bus}: ${messageOf(cause)}; ${fix}`, { cause });
  });
  const [log, metrics] = [structuredLog(), new PrometheusMetrics()];
  const versions: { version: string; kubernetes?: string } = { version: packageJson.version };
  const askVersion = (): void => void serverVersion(connection).then((it) => (versions.kubernetes = it));
  setInterval(askVersion, HOUR).unref();
  await serve({
    leaseName: leaseNameFor(options.bus),
    connection,
    healthAddress: options.healthAddress,
    log,
    metrics,
    start() {
      askVersion();
      return new Forwarder({
        cluster,
        connection,
        watches,
        bus,
        log,
        metrics,
        versions: () => versions,
      }).start();
    },
  });
}

/** One per bus, so that a canary stage can watch the same cluster. */
function leaseNameFor(bus: string): string {
  const name = bus
    .replace(/^.*\//, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-');
  return `outboard-forwarder-${name}`.slice(0, 253).replace(/-+$/, '');
}
