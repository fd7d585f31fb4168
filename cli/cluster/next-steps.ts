import { featuresOf } from '../../infra/manifests/rbac.ts';
import packageJson from '../../package.json' with { type: 'json' };
import type { EksAccess } from '../../shared/config/aws.ts';
import { secretReference, type SecretReference } from '../../shared/config/fields.ts';
import { forwarderOf, isEnabled, sectionOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { describeDriver, type DriverIdentity } from '../../shared/safety/driver-identity.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { inPackage } from '../input/package-root.ts';
import { kubeFlags, nearby, quoted, sh, type Step } from '../output/shell.ts';

const RELEASE = 'outboard';
const IMAGE = '"${IMAGE:?}"';
const KEYS_SECRET = 'outboard-aws';

export interface Addition {
  cluster: string;
  settings: ClusterSettings;
  /** Those that the cluster uses. */
  operators: readonly OperatorDescriptor[];
  names: Names;
  kube: KubeconfigChoice;
  /** The repository of a published image. */
  image?: string;
  /** The operators whose CRDs the cluster lacks. */
  withoutCrds: readonly string[];
  /** Another Outboard that drives it now. */
  driver?: DriverIdentity;
}

/** The commands that take a cluster from its new section to its first pass, in order. */
export function nextSteps(addition: Addition): Step[] {
  const { cluster, settings, names, kube, driver, image } = addition;
  const stage = ['--stage', names.stage, '--region', names.region];
  const steps: Step[] = [
    ...credentialSteps(addition),
    {
      title:
        'Build the image, once for the fleet. First set IMAGE to a repository that the cluster can pull from.',
      commands: image ? [] : [buildImage()],
    },
    { title: 'Deploy.', commands: [sh`npx serverless deploy ${stage}`] },
    { title: 'Let the forwarder sign in to AWS.', commands: signIn(addition) },
    { title: 'Install the forwarder, and the permissions of the functions.', commands: install(addition) },
    {
      title: 'Let the functions into the cluster.',
      commands: settings.eks ? accessEntries(addition, settings.eks) : kubeconfigs(addition),
    },
    {
      title: `Take over from ${driver && describeDriver(driver)}.`,
      commands: driver ? [sh`outboard cluster take-over ${cluster} ${[...stage, ...kubeFlags(kube)]}`] : [],
    },
    { title: 'Check it all.', commands: [sh`outboard doctor ${stage}`] },
  ].filter(({ commands }) => commands.length > 0);
  const needsAccount = steps.some(({ commands }) => commands.some((each) => each.includes('$ACCOUNT')));
  const account = 'ACCOUNT=$(aws sts get-caller-identity --query Account --output text)';
  return needsAccount ? [{ title: 'Note the AWS account.', commands: [account] }, ...steps] : steps;
}

const credentialSteps = ({ operators, settings, names }: Addition): Step[] =>
  operators.flatMap(({ name, onboarding }) => {
    const section = sectionOf(settings, name) as JsonObject;
    return (onboarding?.credentials ?? []).map(({ field, title, variable }) => ({
      title: `Store ${title}.`,
      commands: store(secretReference.safeParse(section[field]).data, names, `printf %s "$${variable}"`),
    }));
  });

const buildImage = (): string =>
  `docker buildx build --push --platform linux/amd64,linux/arm64 -f infra/Dockerfile -t ${IMAGE}:${packageJson.version} .`;

/** The value goes through a pipe, so that it does not show in the process list. */
function store(reference: SecretReference | undefined, { region }: Names, source: string): string[] {
  if (!reference || !('ssm' in reference)) return [];
  const put = sh`aws ssm put-parameter --region ${region} --name ${reference.ssm}`;
  return [
    `${source} | ${put} --type SecureString --tier Intelligent-Tiering --overwrite --value file:///dev/stdin`,
  ];
}

const roleArn = ({ region }: Names, role: string): string => {
  const partition = region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
  return `"arn:${partition}:iam::$ACCOUNT:role/${role}"`;
};

const eksFlags = (eks: EksAccess, names: Names): string[] => [
  '--region',
  eks.region ?? names.region,
  '--cluster-name',
  eks.name,
];

function signIn({ cluster, settings, names, kube }: Addition): string[] {
  const { signIn, issuer = '', namespace, serviceAccount } = forwarderOf(settings);
  const identity = names.forwarder(cluster);
  if (signIn === 'web-identity') {
    return [
      '# Skip this if IAM knows the issuer already.',
      sh`aws iam create-open-id-connect-provider --url ${issuer} --client-id-list sts.amazonaws.com`,
    ];
  }
  if (signIn === 'pod-identity' && settings.eks) {
    const eks = eksFlags(settings.eks, names);
    const association = sh`aws eks create-pod-identity-association ${eks} --namespace ${namespace} --service-account ${serviceAccount}`;
    return [
      '# Skip the first if the cluster has that add-on.',
      sh`aws eks create-addon ${eks} --addon-name eks-pod-identity-agent`,
      `${association} --role-arn ${roleArn(names, identity)}`,
    ];
  }
  const kubectl = sh`kubectl ${kubeFlags(kube)}`;
  return [
    `${kubectl} ${sh`create namespace ${namespace}`} --dry-run=client -o yaml | ${kubectl} apply -f -`,
    [
      sh`aws iam create-access-key --user-name ${identity} --query 'AccessKey.[AccessKeyId,SecretAccessKey]' --output text`,
      String.raw`awk '{ print "AWS_ACCESS_KEY_ID=" $1; print "AWS_SECRET_ACCESS_KEY=" $2 }'`,
      `${kubectl} ${sh`-n ${namespace} create secret generic ${KEYS_SECRET}`} --from-env-file /dev/stdin`,
    ].join(' | '),
  ];
}

function install({ cluster, settings, names, kube, image, operators, withoutCrds }: Addition): string[] {
  const { signIn, namespace } = forwarderOf(settings);
  const families = operators.map(({ name }) => name);
  const features = featuresOf(operators.flatMap(({ declarations }) => declarations)).filter((each) =>
    isEnabled(settings, each),
  );
  const allCrds = withoutCrds.length === families.length;
  const values = [
    `cluster=${cluster},bus=${names.bus},region=${names.region}`,
    `operators={${families.join(',')}}`,
    ...(features.length > 0 ? [`enable={${features.join(',')}}`] : []),
    ...(settings.eks ? [] : ['functions.serviceAccounts=each']),
    ...(signIn === 'keys' ? [`aws.keysSecret=${KEYS_SECRET}`] : []),
  ].flatMap((value) => ['--set-string', value]);
  const flags = [
    ...kubeFlags(kube, '--kube-context'),
    ...values,
    ...(allCrds ? ['--set', 'crds.install=true'] : []),
  ];
  const helm = sh`helm upgrade --install ${RELEASE} ${nearby(inPackage('infra', 'chart'))} -n ${namespace} --create-namespace ${flags}`;
  const role =
    signIn === 'web-identity' ? ` --set aws.roleArn=${roleArn(names, names.forwarder(cluster))}` : '';
  // The chart's CRDs would collide with those that another operator installed.
  const someCrds = sh`outboard crds --operators ${withoutCrds.join(',')} | kubectl ${kubeFlags(kube)} apply --server-side -f -`;
  return [
    ...(allCrds || withoutCrds.length === 0 ? [] : [someCrds]),
    `${helm} --set image.repository=${image ? quoted(image) : IMAGE}${role}`,
  ];
}

const accessEntries = ({ names, operators }: Addition, eks: EksAccess): string[] =>
  operators
    .flatMap(({ declarations }) => declarations)
    .map(({ name, family }) => {
      const entry = sh`aws eks create-access-entry ${eksFlags(eks, names)} --kubernetes-groups outboard:${family}`;
      return `${entry} --principal-arn ${roleArn(names, names.role(name))}`;
    });

const kubeconfigs = ({ settings, names, kube }: Addition): string[] =>
  Object.entries(settings.kubeconfigs ?? {}).flatMap(([family, reference]) =>
    store(
      reference,
      names,
      sh`outboard cluster kubeconfig ${RELEASE}-${family} -n ${forwarderOf(settings).namespace} ${kubeFlags(kube)}`,
    ),
  );
