import { clusterStackRegion, identityName } from '../../infra/stack/forwarders.ts';
import { forwarderOf } from '../../shared/config/lookup.ts';
import { sh } from '../output/shell.ts';
import { flagsFor, kubectlFor, type Addition } from './addition.ts';
import { eksBindings } from './eks-steps.ts';
import { KEYS_SECRET } from './values.ts';

const ACCOUNT = 'ACCOUNT=$(aws sts get-caller-identity --query Account --output text)';

/** The forwarder's role or user, and on EKS the functions' way in. */
export function identitySteps(addition: Addition): string[] {
  const { cluster, settings, names } = addition;
  const { signIn, issuer = '', stack } = forwarderOf(settings);
  const identity = identityName(names, cluster, settings);
  const arn = (resource: string): string => `"arn:${names.partition}:iam::$ACCOUNT:"${sh`${resource}`}`;
  const provider = arn(`oidc-provider/${issuer.replace('https://', '')}`);
  const commands = [
    ...(signIn === 'web-identity'
      ? [
          `aws iam get-open-id-connect-provider --open-id-connect-provider-arn ${provider} > /dev/null 2>&1 ||`,
          sh`  aws iam create-open-id-connect-provider --url ${issuer} --client-id-list sts.amazonaws.com > /dev/null`,
        ]
      : []),
    ...(stack === 'own' ? ownStack(addition) : []),
    ...eksBindings(addition, (role) => arn(`role/${role}`), identity),
    ...(signIn === 'keys' ? accessKey(addition, identity) : []),
  ];
  return commands.some((each) => each.includes('$ACCOUNT')) ? [ACCOUNT, ...commands] : commands;
}

export const cloudFormation = ({ names, settings }: Pick<Addition, 'names' | 'settings'>): string =>
  sh`aws cloudformation --region ${clusterStackRegion(names, settings)}`;

function ownStack(addition: Addition): string[] {
  const { cluster, names } = addition;
  const [aws, stack] = [cloudFormation(addition), sh`--stack-name ${names.clusterStack(cluster)}`];
  return [
    '# A stack whose creation failed can only be deleted.',
    `if [ "$(${aws} describe-stacks ${stack} --query 'Stacks[0].StackStatus' --output text 2> /dev/null)" = ROLLBACK_COMPLETE ]; then`,
    `  ${aws} delete-stack ${stack}`,
    `  ${aws} wait stack-delete-complete ${stack}`,
    'fi',
    'template=$(mktemp)',
    `${sh`outboard cluster template ${cluster} ${flagsFor(addition)}`} > "$template"`,
    `${aws} deploy ${stack} --template-file "$template" --capabilities CAPABILITY_NAMED_IAM --no-fail-on-empty-changeset`,
    'rm "$template"',
  ];
}

export const listKeys = (user: string): string =>
  sh`aws iam list-access-keys --user-name ${user} --query 'AccessKeyMetadata[].AccessKeyId' --output text`;

export const deleteKeys = (user: string): string =>
  `for key in $keys; do ${sh`aws iam delete-access-key --user-name ${user}`} --access-key-id "$key"; done`;

function accessKey(addition: Addition, user: string): string[] {
  const { namespace } = forwarderOf(addition.settings);
  const kubectl = kubectlFor(addition);
  const inNamespace = `${kubectl} ${sh`-n ${namespace}`}`;
  const apply = `--dry-run=client -o yaml | ${kubectl} apply --server-side --force-conflicts -f -`;
  return [
    `${kubectl} ${sh`create namespace ${namespace}`} ${apply}`,
    `held=$(${inNamespace} get secret ${KEYS_SECRET} --ignore-not-found -o 'jsonpath={.data.AWS_ACCESS_KEY_ID}' | base64 -d)`,
    `keys=$(${listKeys(user)})`,
    'if [[ -z $held || $keys != *"$held"* ]]; then',
    '  # A key that the Secret does not hold is left from a run that was stopped.',
    `  ${deleteKeys(user)}`,
    `  value=$(${sh`aws iam create-access-key --user-name ${user} --query 'AccessKey.[AccessKeyId,SecretAccessKey]' --output text`})`,
    String.raw`  printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "${'${value%%[[:space:]]*}'}" "${'${value##*[[:space:]]}'}" |`,
    `    ${inNamespace} create secret generic ${KEYS_SECRET} --from-env-file /dev/stdin ${apply}`,
    `  ${inNamespace} delete pods -l app.kubernetes.io/name=outboard --wait=false`,
    'fi',
  ];
}
