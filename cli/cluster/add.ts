import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE } from '../../shared/config/load.ts';
import { settingsOf } from '../../shared/config/lookup.ts';
import type { Config } from '../../shared/config/schema.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { jsonText } from '../../shared/util/text.ts';
import { chooseOperators } from '../input/command.ts';
import { printSteps, type Step } from '../output/shell.ts';
import { inspectCluster, type ClusterFacts } from './inspect.ts';
import { nextSteps } from './next-steps.ts';
import { SettingsFile } from './settings-file.ts';

export interface AddOptions extends KubeconfigChoice, StageChoice {
  config?: string;
  operators?: string;
  eks?: string;
  issuer?: string;
  image?: string;
  namespace?: string;
  repin?: boolean;
  offline?: boolean;
  output: string;
}

const ALL = descriptors.map(({ name }) => name);

export async function add(name: string, options: AddOptions): Promise<void> {
  const cluster = checkClusterName(name);
  const file = new SettingsFile(options.config ?? CONFIG_FILE);
  if (options.repin) return repin(file, cluster, options);
  if (settingsOf(file.config, cluster))
    throw new InputError(
      `${file.path} has a cluster "${cluster}" already; edit its section, or choose another name`,
    );

  const { names } = new Deployment(options);
  const seen = await look(options);
  if (seen) refuseTwin(file.config, cluster, seen.uid);
  const operators = modesOf(options.operators, seen?.installed ?? []);
  const families = Object.keys(operators);
  const used = descriptors.filter(({ name }) => families.includes(name));
  const newCluster = { name: cluster, flags: { ...options } };
  const { issuer, namespace } = options;
  if (namespace !== undefined && !/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(namespace))
    throw new InputError(
      `"${namespace}" cannot be a namespace; use lower-case letters, digits and inner dashes`,
    );
  const stored = (what: string) => ({ ssm: `/outboard/${names.stage}/clusters/${cluster}/${what}` });
  const section = {
    clusterUid: seen?.uid,
    operators,
    ...(seen?.eks
      ? { eks: seen.eks }
      : {
          kubeconfigs: Object.fromEntries(families.map((family) => [family, stored(`kubeconfig-${family}`)])),
        }),
    forwarder: (issuer ?? namespace) === undefined ? undefined : { issuer, namespace },
    ...Object.fromEntries(
      used.flatMap(({ name, onboarding }) => {
        const credentials = (onboarding?.credentials ?? []).map(
          (each) => [each.field, stored(each.name)] as const,
        );
        return onboarding
          ? [[name, { ...Object.fromEntries(credentials), ...onboarding.settings?.(newCluster) }]]
          : [];
      }),
    ),
  };
  const { data: settings, error } = clusterSettingsSchema.safeParse(section);
  if (error) throw new InputError(describeIssues(error));
  file.set(cluster, section);

  const steps = nextSteps({
    cluster,
    settings,
    operators: used,
    names,
    kube: { kubeconfig: options.kubeconfig, context: seen?.context },
    image: options.image,
    withoutCrds: seen ? families.filter((family) => !seen.installed.includes(family)) : [],
    driver: seen?.driver,
  });
  const observed = families.filter((family) => operators[family] === 'observe');
  const notes = [
    `Added cluster ${cluster} to ${file.path}.`,
    seen
      ? `It is pinned to the cluster of context ${seen.context}.`
      : 'No cluster was read, so it will be pinned to the first that its kubeconfig leads to.',
    observed.length > 0 && `In observe mode: ${observed.join(', ')}. docs/takeover.md says how to go on.`,
    ...used.flatMap(({ onboarding }) => onboarding?.notes?.(newCluster) ?? []),
  ];
  report(options, { cluster, section, notes: notes.filter((each) => typeof each === 'string'), steps });
}

/** If no kubeconfig exists, the cluster is not read. A kubeconfig that the user named must work. */
async function look(options: AddOptions): Promise<ClusterFacts | undefined> {
  if (options.offline) return undefined;
  try {
    return await inspectCluster(options);
  } catch (error) {
    const noneAtAll = error instanceof InputError && error.message.startsWith('no kubeconfig at');
    if (noneAtAll && options.eks === undefined) return undefined;
    throw error;
  }
}

/** If an operator's CRDs exist, another controller is probably running, so it starts in observe mode. */
function modesOf(flag: string | undefined, installed: readonly string[]): Record<string, string> {
  const entries = flag?.split(',') ?? (installed.length > 0 ? installed : ALL);
  return Object.fromEntries(
    entries.map((entry) => {
      const [family = '', mode] = entry.split('=').map((part) => part.trim());
      chooseOperators(declarations, family);
      if (mode !== undefined && mode !== 'active' && mode !== 'observe')
        throw new InputError(`--operators: ${family} can be active or observe; leave it out to have it off`);
      return [family, mode ?? (installed.includes(family) ? 'observe' : 'active')];
    }),
  );
}

function refuseTwin(config: Config, cluster: string, uid: string): void {
  const twin = Object.entries(config.clusters).find(
    ([name, each]) => name !== cluster && each.clusterUid === uid,
  );
  if (twin)
    throw new InputError(`the kubeconfig leads to cluster "${twin[0]}"; pass the --context of ${cluster}`);
}

async function repin(file: SettingsFile, cluster: string, options: AddOptions): Promise<void> {
  if (!settingsOf(file.config, cluster))
    throw new InputError(`${file.path} has no cluster "${cluster}"; leave out --repin to add it`);
  const clusterUid = await readClusterUid(connectTo(options));
  refuseTwin(file.config, cluster, clusterUid);
  file.set(cluster, { clusterUid });
  const notes = [`Pinned cluster ${cluster} to UID ${clusterUid}. Deploy, or restart \`outboard run\`.`];
  report(options, { cluster, section: { clusterUid }, notes, steps: [] });
}

function report(
  options: AddOptions,
  result: { cluster: string; section: object; notes: string[]; steps: Step[] },
) {
  if (options.output === 'json') console.log(jsonText(result));
  else printSteps(result.notes, result.steps);
}
