import { stringify } from 'yaml';
import { declarations } from '../../functions/declarations.ts';
import { clusterTemplate } from '../../infra/stack/forwarders.ts';
import { forwarderOf, isEnabled, modeOf, settingsOf } from '../../shared/config/lookup.ts';
import { lastHeartbeats } from '../../shared/platform/aws/stage/heartbeats.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText } from '../../shared/util/text.ts';
import { fleetOf, forwarderState, usedBy, type FleetOptions } from '../fleet/fleet.ts';
import { chartValues } from '../joining/values.ts';
import { table } from '../output/terminal.ts';

// What `outboard.yaml` says of its clusters, for people and for GitOps tools.

function clusterOf(cluster: string, options: FleetOptions) {
  const { config, deployment } = fleetOf({ ...options, cluster });
  const settings = settingsOf(config, cluster);
  if (!settings)
    throw new InputError(`the settings have no cluster "${cluster}"; add it with \`outboard cluster add\``);
  return { settings, deployment, names: deployment.names };
}

export function printTemplate(cluster: string, options: FleetOptions): void {
  const { settings, names } = clusterOf(cluster, options);
  if (forwarderOf(settings).stack !== 'own')
    throw new InputError(
      `the identity of ${cluster} is in the stage's stack; set forwarder.stack: own to move it`,
    );
  const enabled = declarations.filter(({ feature }) => isEnabled(settings, feature));
  console.log(jsonText(clusterTemplate(names, cluster, settings, enabled)));
}

export async function printValues(
  cluster: string,
  options: FleetOptions & { account?: string },
): Promise<void> {
  const { settings, names, deployment } = clusterOf(cluster, options);
  if (options.account !== undefined && !/^\d{12}$/.test(options.account))
    throw new InputError('--account must be an account ID of 12 digits');
  const needsAccount = forwarderOf(settings).signIn === 'web-identity';
  const account = options.account ?? (needsAccount ? (await deployment.identity()).account : undefined);
  // Helm reads YAML 1.1, in which a cluster called `no` would be false.
  process.stdout.write(
    stringify(chartValues(names, cluster, settings, account), {
      version: '1.1',
      aliasDuplicateObjects: false,
    }),
  );
}

export async function list(options: FleetOptions & { offline?: boolean }): Promise<void> {
  const { config, deployment } = fleetOf(options);
  const heartbeats = options.offline
    ? undefined
    : await lastHeartbeats(deployment.table).catch(deployment.explain('read the table'));
  const clusters = Object.entries(config.clusters).map(([name, settings]) => ({
    name,
    operators: Object.fromEntries(usedBy(settings).map((each) => [each.name, modeOf(settings, each.name)])),
    signIn: forwarderOf(settings).signIn,
    stack: forwarderOf(settings).stack,
    forwarder: heartbeats && forwarderState(heartbeats.get(name), Date.now()),
  }));
  if (options.output === 'json') return console.log(jsonText(clusters));
  const rows = clusters.map(({ name, operators, signIn, stack, forwarder = '' }) => {
    const modes = Object.entries(operators).map(([each, mode]) =>
      mode === 'active' ? each : `${each}=${mode}`,
    );
    return [name, modes.join(), signIn, stack, forwarder];
  });
  const lines = table([['CLUSTER', 'OPERATORS', 'SIGN-IN', 'STACK', heartbeats ? 'FORWARDER' : ''], ...rows]);
  console.log(rows.length > 0 ? lines.join('\n') : 'No clusters yet: `outboard cluster add NAME` adds one.');
}
