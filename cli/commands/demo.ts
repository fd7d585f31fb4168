import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Election } from '../../forwarder/leader.ts';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { operators } from '../../functions/operators.ts';
import { configSchema } from '../../functions/settings.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import { autoscalingScene } from '../../sandbox/scenes/autoscaling.ts';
import { coderScene } from '../../sandbox/scenes/coder.ts';
import { hetznerScene } from '../../sandbox/scenes/hetzner.ts';
import { instanceHaScene } from '../../sandbox/scenes/instanceha.ts';
import { kubeBindScene } from '../../sandbox/scenes/kube-bind.ts';
import type { RunningScene } from '../../sandbox/scenes/scene.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import type { SecretReference } from '../../shared/config/fields.ts';
import { clusterSchemaOf } from '../../shared/config/schema.ts';
import { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import { memoryPins } from '../../shared/safety/pin.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';
import { shutdownSignal, withExamples, type Define } from '../input/command.ts';
import { inPackage } from '../../infra/project/package-root.ts';
import { leaseNameOf } from '../local/driving.ts';
import { Embedded } from '../local/embedded.ts';
import { onlyWhileLeading } from '../local/leader-fence.ts';
import { becomeDriver, runDriver } from '../local/run-guards.ts';
import { statePath, TableWithStateFile } from '../local/state-file.ts';
import { DemoTable } from '../output/demo-table.ts';
import { exportLine } from '../output/shell.ts';
import { ClusterSource } from '../sources/cluster.ts';
import { serveConsole } from '../ui/server.ts';

const SCENES = [coderScene, hetznerScene, autoscalingScene, instanceHaScene, kubeBindScene];
const WITHOUT_COMPONENTS =
  'Kubernetes publishes no controller manager or scheduler for this system, so no pod runs here. ' +
  'The demo shows a Hetzner node, and leaves out Coder, autoscaling, InstanceHa and kube-bind.';
const CONVERGE_WITHIN_MS = 4 * MINUTE;

export const define: Define = (command) => {
  withExamples(command, 'outboard demo --once')
    .option('--once', 'exit once the examples have converged: 0 if they do, 1 if they do not')
    .action(demo);
};

async function demo({ once = false }: { once?: boolean }): Promise<void> {
  const signal = shutdownSignal();
  const crds = [...crdsOf(declarations), ...SCENES.flatMap((scene) => scene.crds ?? [])];
  const whole = await Sandbox.hasComponents(console.log);
  if (!whole) console.log(WITHOUT_COMPONENTS);
  const shown = whole ? SCENES : [hetznerScene];
  const sandbox = await Sandbox.start({
    crds,
    controllers: whole,
    scheduler: whole,
    progress: console.log,
    signal,
  });
  try {
    console.log('Starting the stand-ins for Coder and Hetzner...');
    const scenes: RunningScene[] = [];
    for (const scene of shown) scenes.push(await scene.start(sandbox, console.log));
    const address = await startOutboard(sandbox, scenes, signal);
    for (const file of shown.flatMap((scene) => scene.examples)) {
      console.log(`Applying examples/${file}`);
      await sandbox.admin.applyAll(readFileSync(inPackage('examples', file), 'utf8'));
    }
    console.log(
      `\nTo use kubectl, \`outboard plan\` or \`outboard status --context sandbox\`${once ? ' (without --once, the sandbox stays up)' : ', in another terminal'}:`,
    );
    const variables = Object.fromEntries(
      scenes.flatMap(({ environment = {} }) => Object.entries(environment)),
    );
    console.log(`  ${exportLine(sandbox, variables)}\n`);
    console.log(`The console: ${address}\n`);
    await follow(new DemoTable(sandbox.admin, scenes), once, signal);
  } finally {
    await sandbox.stop();
  }
}

/** Starts the operators as `outboard run` does, and the console. Returns the console's address. */
async function startOutboard(
  sandbox: Sandbox,
  scenes: readonly RunningScene[],
  signal: AbortSignal,
): Promise<string> {
  const written = Object.fromEntries(scenes.flatMap((scene) => Object.entries(scene.settings ?? {})));
  const credentials = new Map(scenes.flatMap((scene) => Object.entries(scene.credentials ?? {})));
  // The demo never sees the user's real credentials.
  const credential = async (reference: SecretReference) =>
    ('env' in reference && credentials.get(reference.env)) || '';
  const [cluster, log, choice] = ['demo', silentLog, { kubeconfig: sandbox.kubeconfig }];
  const settings = clusterSchemaOf(descriptors).parse(written);
  const config = { ...configSchema.parse({}), clusters: { [cluster]: settings } };
  const { connection } = sandbox.admin;
  const driver = runDriver(cluster);
  await becomeDriver(connection, driver, false, log);

  // For `outboard why`. The passes go with the sandbox.
  const stateFile = statePath(choice);
  const table = new TableWithStateFile(stateFile, cluster, log);
  process.once('exit', () => rmSync(stateFile, { force: true }));
  const platform = { cluster, config, connection, table, credential, now: Date.now, log, metrics: noMetrics };
  const gate = { driver: () => driver, pins: memoryPins() };
  const lead = (leading: () => boolean) => {
    const [history, middleware] = [new ClusterHistory(connection, log), [onlyWhileLeading(leading)]];
    const embedded = new Embedded({ ...platform, gate, history, middleware, operators }).start();
    return () => embedded.stop();
  };
  const ending = new AbortController();
  const election = new Election({ connection, name: leaseNameOf(driver.identity), log, lead }).run(
    AbortSignal.any([signal, ending.signal]),
  );
  const ended = election.catch((error: unknown) => console.error(printable(`outboard: ${messageOf(error)}`)));
  sandbox.onStop(() => (ending.abort(), ended));

  const ui = await serveConsole(new ClusterSource({ cluster, settings, config }, choice, credential), 0);
  sandbox.onStop(async () => ui.close());
  return ui.address;
}

async function follow(table: DemoTable, once: boolean, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + CONVERGE_WITHIN_MS;
  while (!signal.aborted) {
    const converged = await table.refresh(once ? 'Converged.' : 'Converged. Ctrl-C stops the sandbox.');
    if (once && converged) return;
    if (once && Date.now() > deadline) break;
    await sleep(500);
  }
  if (once) throw new OutboardError('the examples did not converge; the table says what is missing');
}
