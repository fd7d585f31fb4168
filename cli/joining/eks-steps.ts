import { usingAccessEntries } from '../../infra/stack/forwarders.ts';
import type { EksAccess } from '../../shared/config/aws.ts';
import { forwarderOf } from '../../shared/config/lookup.ts';
import { sh } from '../output/shell.ts';
import { kubectlFor, stopWith, store, type Addition } from './addition.ts';

/** A cluster in another account takes that account's credentials. */
const awsEks = ({ names }: Addition, eks: EksAccess): string =>
  `${sh`aws eks --region ${eks.region ?? names.region}`}${eks.account ? ' --profile "${EKS_PROFILE:?}"' : ''}`;

export function prepareEks(addition: Addition): string[] {
  const { settings, names } = addition;
  const { eks } = settings;
  if (!eks) return [];
  const aws = awsEks(addition, eks);
  const read = (query: string): string =>
    `$(${aws} ${sh`describe-cluster --name ${eks.name} --query ${query} --output text`})`;
  const elsewhere = `These credentials lead to another cluster called ${eks.name}. If it is in another account, set eks.account.`;
  const change = sh`aws eks update-cluster-config --name ${eks.name} --access-config authenticationMode=API_AND_CONFIG_MAP`;
  const addon = sh`--cluster-name ${eks.name} --addon-name eks-pod-identity-agent`;
  const proxy = `$(${kubectlFor(addition)} config view --minify --raw -o 'jsonpath={.clusters[0].cluster.proxy-url}')`;
  return [
    `endpoint=${read('cluster.endpoint')}`,
    `[ "$endpoint" = ${sh`${eks.server}`} ] || ${stopWith(elsewhere)}`,
    `mode=${read('cluster.accessConfig.authenticationMode')}`,
    `[[ $mode == API* ]] || ${stopWith(`The cluster takes no access entries. This allows them, and cannot be undone: ${change}`)}`,
    ...(forwarderOf(settings).signIn === 'pod-identity'
      ? [`${aws} describe-addon ${addon} > /dev/null 2>&1 || ${aws} create-addon ${addon} > /dev/null`]
      : []),
    ...store(eks.proxyUrl, names, proxy),
  ];
}

/** What the cluster's own stack would hold, where it has none or cannot reach the cluster's account. */
export function eksBindings(
  addition: Addition,
  roleArn: (role: string) => string,
  identity: string,
): string[] {
  const { settings, names, operators } = addition;
  const { eks } = settings;
  const { stack, signIn, namespace, serviceAccount } = forwarderOf(settings);
  if (!eks || (stack === 'own' && !eks.account)) return [];
  const aws = awsEks(addition, eks);
  const cluster = sh`--cluster-name ${eks.name}`;
  const account = `${cluster} ${sh`--namespace ${namespace} --service-account ${serviceAccount}`}`;
  const declarations = operators.flatMap((each) => each.declarations);
  const entries = usingAccessEntries(settings, declarations).map(({ name, family }) => {
    const entry = `${cluster} --principal-arn ${roleArn(names.role(name))}`;
    return `${aws} describe-access-entry ${entry} > /dev/null 2>&1 || ${aws} create-access-entry ${entry} ${sh`--kubernetes-groups outboard:${family}`} > /dev/null`;
  });
  const association = [
    `found=$(${aws} list-pod-identity-associations ${account} --query 'length(associations)')`,
    `[ "$found" != 0 ] || ${aws} create-pod-identity-association ${account} --role-arn ${roleArn(identity)} > /dev/null`,
  ];
  return [...entries, ...(signIn === 'pod-identity' ? association : [])];
}

/** A pod that starts before its association has taken effect never gets credentials, and that takes some seconds. */
export function awaitPodIdentity(addition: Addition): string[] {
  const { signIn, namespace } = forwarderOf(addition.settings);
  if (signIn !== 'pod-identity') return [];
  const kubectl = `${kubectlFor(addition)} ${sh`-n ${namespace}`}`;
  const pods = `$(${kubectl} get pods -l app.kubernetes.io/name=outboard -o yaml)`;
  return [
    'for pause in 5 10 15 30; do',
    `  sleep $pause; [[ ${pods} != *AWS_CONTAINER_CREDENTIALS_FULL_URI* ]] || break`,
    `  ${kubectl} rollout restart deployment outboard`,
    'done',
  ];
}
