import { declarations } from '../../functions/declarations.ts';
import { Deployment, type StageChoice } from '../../shared/aws/deployment.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE } from '../../shared/config/load.ts';
import { settingsOf } from '../../shared/config/lookup.ts';
import { clusterSettingsSchema, type Config } from '../../shared/config/schema.ts';
import { describeIssues, InputError } from '../../shared/errors.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { chooseOperators, connectTo } from '../command.ts';
import { nextSteps } from './next-steps.ts';
import { SettingsFile } from './settings-file.ts';
import { printSteps, type Step } from './shell.ts';
import { survey, type Survey } from './survey.ts';

export interface AddOptions extends KubeconfigChoice, StageChoice {
  config?: string;
  operators?: string;
  eks?: string;
  issuer?: string;
  hetznerClusterName?: string;
  image?: string;
  namespace?: string;
  repin?: boolean;
  offline?: boolean;
  output: string;
}

const ALL = [...new Set(declarations.map(({ family }) => family))];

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
    hetzner: operators.hetzner && {
      token: stored('hcloud-token'),
      clusterName: options.hetznerClusterName ?? cluster,
    },
  };
  const { data: settings, error } = clusterSettingsSchema.safeParse(section);
  if (error) throw new InputError(describeIssues(error));
  file.set(cluster, section);

  const steps = nextSteps({
    cluster,
    settings,
    functions: declarations.filter(({ family }) => families.includes(family)),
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
    operators.hetzner &&
      !options.hetznerClusterName &&
      `Its servers are those marked "${cluster}". If Karpenter had another CLUSTER_NAME, put that in hetzner.clusterName.`,
  ];
  report(options, { cluster, section, notes: notes.filter((each) => typeof each === 'string'), steps });
}

/** With no kubeconfig at all there is no cluster to read. One that was named must work. */
async function look(options: AddOptions): Promise<Survey | undefined> {
  if (options.offline) return undefined;
  try {
    return await survey(options);
  } catch (error) {
    const noneAtAll = error instanceof InputError && error.message.startsWith('no kubeconfig at');
    if (noneAtAll && options.eks === undefined) return undefined;
    throw error;
  }
}

/** Where an operator's CRDs exist, someone else is at work, so we begin by observing. */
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
  if (options.output === 'json') console.log(JSON.stringify(result, null, 2));
  else printSteps(result.notes, result.steps);
}
