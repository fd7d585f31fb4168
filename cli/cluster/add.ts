import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { kubeconfigName, SHARED_FOLDER } from '../../infra/stack/credentials.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE } from '../../shared/config/load.ts';
import type { EksAccess } from '../../shared/config/aws.ts';
import { modeOf, settingsOf } from '../../shared/config/lookup.ts';
import type { Config } from '../../shared/config/schema.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { sameJson } from '../../shared/util/json.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { chooseOperators } from '../input/command.ts';
import { usedBy } from '../fleet/fleet.ts';
import { runSteps, targetFlags } from '../fleet/steps.ts';
import { joiningSteps } from '../joining/steps.ts';
import { kubeFlags, printSteps, sh, type Step } from '../output/shell.ts';
import { inspectCluster, type ClusterFacts } from './inspect.ts';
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
  apply?: boolean;
  output: string;
}

const ALL = descriptors.map(({ name }) => name);

export async function add(name: string, options: AddOptions): Promise<void> {
  const cluster = checkClusterName(name);
  const file = new SettingsFile(options.config ?? CONFIG_FILE);
  if (options.repin) return repin(file, cluster, options);

  const deployment = new Deployment(options);
  const { names } = deployment;
  const seen = await look(options);
  if (seen) refuseTwin(file.config, cluster, seen.uid);
  if (options.apply && !seen) throw new InputError('--apply needs a kubeconfig that leads to the cluster');
  const known = settingsOf(file.config, cluster);
  if (known) refuseChanges(file, cluster, options, seen);
  const section = known ?? (await newSection(cluster, options, { seen, deployment, config: file.config }));
  const { data: settings, error } = clusterSettingsSchema.safeParse(section);
  if (error) throw new InputError(describeIssues(error));
  if (options.apply && !settings.forwarder?.image && !process.env.IMAGE)
    throw new InputError(
      '--apply needs --image REPOSITORY, or IMAGE set to one that it may build and push to',
    );
  if (!known) file.set(cluster, { ...section });

  const operators = usedBy(settings);
  const families = operators.map(({ name }) => name);
  const kube = { kubeconfig: options.kubeconfig, context: seen?.context };
  const withoutCrds = seen ? families.filter((family) => !seen.installed.includes(family)) : [];
  const steps = joiningSteps({
    cluster,
    settings,
    operators,
    names,
    file: options.config,
    kube,
    withoutCrds,
  });
  const observed = families.filter((family) => modeOf(settings, family) === 'observe');
  const { driver } = seen ?? {};
  const isRival =
    driver && driver.type !== 'none' && !(driver.type === 'stage' && driver.stage === names.stage);
  const takeOver = sh`outboard cluster take-over ${cluster} ${[...targetFlags(names, options.config), ...kubeFlags(kube)]}`;
  const notes = [
    known ? `Cluster ${cluster} is in ${file.path} already.` : `Added cluster ${cluster} to ${file.path}.`,
    seen
      ? `It is pinned to the cluster of context ${seen.context}.`
      : 'No cluster was read, so it will be pinned to the first that its kubeconfig leads to.',
    observed.length > 0 && `In observe mode: ${observed.join(', ')}. docs/takeover.md says how to go on.`,
    isRival &&
      observed.length < families.length &&
      `It is driven by ${describeDriver(driver)} until you run: ${takeOver}`,
    ...operators.flatMap(({ onboarding }) =>
      known ? [] : (onboarding?.notes?.({ name: cluster, flags: { ...options } }) ?? []),
    ),
  ].filter((each) => typeof each === 'string');
  if (!options.apply) return report(options, { cluster, section, notes, steps });
  console.error(notes.map(printable).join('\n'));
  await runSteps(steps);
  report(options, {
    cluster,
    section,
    notes: [`Cluster ${cluster} has joined stage ${names.stage}.`],
    steps: [],
  });
}

/** The same command may be given again, but it does not edit a section. */
function refuseChanges(
  file: SettingsFile,
  cluster: string,
  options: AddOptions,
  seen: ClusterFacts | undefined,
) {
  const { clusterUid, operators = {}, forwarder } = settingsOf(file.config, cluster) ?? {};
  const asked = options.operators === undefined ? operators : modesOf(options.operators, [], operators);
  const differs =
    !sameJson(asked, operators) ||
    (seen && clusterUid && seen.uid !== clusterUid) ||
    (['image', 'issuer', 'namespace'] as const).some(
      (flag) => options[flag] && options[flag] !== forwarder?.[flag],
    );
  if (differs)
    throw new InputError(
      `${file.path} has a cluster "${cluster}" already, with other settings or another pin; edit its section, or choose another name`,
    );
}

async function newSection(
  cluster: string,
  options: AddOptions,
  { seen, deployment, config }: { seen?: ClusterFacts; deployment: Deployment; config: Config },
) {
  const operators = modesOf(options.operators, seen?.installed ?? []);
  const families = Object.keys(operators);
  const used = descriptors.filter(({ name }) => families.includes(name));
  const newCluster = { name: cluster, flags: { ...options } };
  const { issuer, namespace } = options;
  const image =
    options.image ??
    Object.values(config.clusters).findLast((each) => each.forwarder?.image)?.forwarder?.image;
  if (namespace !== undefined && !/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(namespace))
    throw new InputError(
      `"${namespace}" cannot be a namespace; use lower-case letters, digits and inner dashes`,
    );
  const stored = (what: string) => ({ ssm: `${deployment.names.credentialPath}/${cluster}/${what}` });
  const section = {
    clusterUid: seen?.uid,
    operators,
    ...(seen?.eks
      ? {
          eks: {
            ...(await eksSection(seen.eks, deployment)),
            proxyUrl: seen.hasProxy ? stored(`${SHARED_FOLDER}/proxy-url`) : undefined,
          },
        }
      : {
          kubeconfigs: Object.fromEntries(families.map((family) => [family, stored(kubeconfigName(family))])),
        }),
    forwarder: { stack: 'own', image, issuer, namespace },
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
  return section;
}

/** The kubeconfig names the cluster's account. It is noted only if it is not the stage's. */
async function eksSection({ account, ...eks }: EksAccess, deployment: Deployment) {
  const own = account && (await deployment.identity().catch(() => undefined))?.account;
  return own && own !== account ? { ...eks, account } : eks;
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
function modesOf(
  flag: string | undefined,
  installed: readonly string[],
  known: Record<string, string> = {},
): Record<string, string> {
  const entries = flag?.split(',') ?? (installed.length > 0 ? installed : ALL);
  return Object.fromEntries(
    entries.map((entry) => {
      const [family = '', mode] = entry.split('=').map((part) => part.trim());
      chooseOperators(declarations, family);
      if (mode !== undefined && mode !== 'active' && mode !== 'observe')
        throw new InputError(`--operators: ${family} can be active or observe; leave it out to have it off`);
      return [family, mode ?? known[family] ?? (installed.includes(family) ? 'observe' : 'active')];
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
  const notes = [
    `Pinned cluster ${cluster} to UID ${clusterUid}. Run \`outboard publish\`, or restart \`outboard run\`.`,
  ];
  report(options, { cluster, section: { clusterUid }, notes, steps: [] });
}

function report(
  options: AddOptions,
  result: { cluster: string; section: object; notes: string[]; steps: Step[] },
) {
  if (options.output === 'json') console.log(jsonText(result));
  else printSteps(result.notes, result.steps);
}
