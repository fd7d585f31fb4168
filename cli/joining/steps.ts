import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import packageJson from '../../package.json' with { type: 'json' };
import { secretReference } from '../../shared/config/fields.ts';
import { forwarderOf, sectionOf } from '../../shared/config/lookup.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { inPackage } from '../../infra/project/package-root.ts';
import { kubeFlags, nearby, sh, type Step } from '../output/shell.ts';
import { flagsFor, kubectlFor, store, type Addition } from './addition.ts';
import { awaitPodIdentity, prepareEks } from './eks-steps.ts';
import { identitySteps } from './identity-steps.ts';
import { featuresIn } from './values.ts';

const RELEASE = 'outboard';
const IMAGE = '"${IMAGE:?set IMAGE to a repository that the cluster can pull from}"';

/** The commands that take a cluster from its section to its first pass, in order. Each is safe to run again. */
export function joiningSteps(addition: Addition): Step[] {
  const { cluster, settings } = addition;
  const target = ['--cluster', cluster, ...flagsFor(addition)];
  return [
    ...credentialSteps(addition),
    {
      title: 'Build the image, once for the fleet.',
      commands: settings.forwarder?.image ? [] : buildImage(),
    },
    { title: 'Prepare the EKS cluster.', commands: prepareEks(addition) },
    {
      title: 'Publish its settings, and deploy if that is needed.',
      commands: [sh`outboard publish ${target} --deploy --yes`],
    },
    { title: 'Give it an identity in AWS.', commands: identitySteps(addition) },
    {
      title: 'Install the forwarder, and the permissions of the functions.',
      commands: [...install(addition), ...awaitPodIdentity(addition)],
    },
    { title: 'Let the functions into the cluster.', commands: kubeconfigs(addition) },
    {
      title: 'Check it all. The first heartbeat may take a minute.',
      commands: [sh`outboard doctor ${target} --wait 95s`],
    },
  ].filter(({ commands }) => commands.length > 0);
}

const credentialSteps = ({ operators, settings, names }: Addition): Step[] =>
  operators.flatMap(({ name, onboarding }) => {
    const section = sectionOf(settings, name) as JsonObject;
    return (onboarding?.credentials ?? []).flatMap(({ field, title, variable }) => {
      const reference = secretReference.safeParse(section[field]).data;
      if (!reference || !('ssm' in reference)) return [];
      const isStored = sh`aws ssm get-parameter --region ${names.region} --name ${reference.ssm}`;
      const commands = [
        `if [ -n "\${${variable}-}" ] || ! ${isStored} > /dev/null 2>&1; then`,
        ...store(reference, names, `\${${variable}:?set it to ${title}}`).map((line) => `  ${line}`),
        'fi',
      ];
      return [{ title: `Store ${title}.`, commands }];
    });
  });

const dockerfile = (): string =>
  relative(
    '.',
    inPackage('infra', existsSync(inPackage('infra', 'Dockerfile')) ? 'Dockerfile' : 'package.Dockerfile'),
  );

/** Docker's default builder cannot build for several platforms. */
const buildImage = (): string[] => [
  'docker buildx inspect outboard > /dev/null 2>&1 || docker buildx create --name outboard --driver docker-container',
  `docker buildx build --builder outboard --push --platform linux/amd64,linux/arm64 ${sh`-f ${dockerfile()}`} -t ${IMAGE}:${packageJson.version} ${sh`${relative('.', inPackage()) || '.'}`}`,
];

function install(addition: Addition): string[] {
  const { cluster, settings, kube, operators, withoutCrds } = addition;
  const allCrds = withoutCrds.length === operators.length;
  const flags = [
    ...['-n', forwarderOf(settings).namespace, '--create-namespace', '--reset-then-reuse-values'].concat(
      kubeFlags(kube, '--kube-context'),
    ),
    ...(allCrds ? ['--set', 'crds.install=true'] : []),
  ];
  const helm = sh`helm upgrade --install ${RELEASE} ${nearby(inPackage('infra', 'chart'))} ${flags}`;
  const features = featuresIn(settings);
  const enable = features.length > 0 ? ['--enable', features.join()] : [];
  // The chart's CRDs would collide with those that another operator installed.
  const someCrds = `${sh`outboard crds --operators ${withoutCrds.join()} ${enable}`} | ${kubectlFor(addition)} apply --server-side -f -`;
  return [
    ...(allCrds || withoutCrds.length === 0 ? [] : [someCrds]),
    `values=$(${sh`outboard cluster values ${cluster} ${flagsFor(addition)}`})`,
    `printf %s "$values" | ${helm} -f -${settings.forwarder?.image ? '' : ` --set image.repository=${IMAGE}`}`,
  ];
}

const kubeconfigs = ({ settings, names, kube }: Addition): string[] =>
  Object.entries(settings.kubeconfigs ?? {}).flatMap(([family, reference]) =>
    store(
      reference,
      names,
      `$(${sh`outboard cluster kubeconfig ${RELEASE}-${family} -n ${forwarderOf(settings).namespace} ${kubeFlags(kube)}`})`,
    ),
  );
