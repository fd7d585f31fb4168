import type { AwsSettings } from '../../shared/config/aws.ts';
import type { SecretReference } from '../../shared/config/fields.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { arn, type Statement } from './cloudformation.ts';

/** The folder of a cluster that every operator may read. */
export const SHARED_FOLDER = 'shared';

export const kubeconfigName = (operator: string): string => `kubeconfig-${operator}`;

/**
 * What an operator's roles may read in every cluster's folder, so that a new cluster needs no change to them.
 * Secrets Manager adds characters to each name, so there only whole folders can be told apart.
 */
function patternsOf({ credentialPath }: Names, { name, onboarding }: OperatorDescriptor) {
  const inEach = (ends: string[]): string[] => ends.map((end) => `${credentialPath}/*/${end}`);
  const folders = inEach([`${name}/*`, `${SHARED_FOLDER}/*`]);
  const single = inEach([kubeconfigName(name), ...(onboarding?.credentials ?? []).map((each) => each.name)]);
  return {
    ssm: [...folders, ...single],
    secretsManager: folders.flatMap((folder) => [folder, folder.slice(1)]),
  };
}

/** As in IAM, `*` also matches slashes. A stage's and an operator's names hold no other special character. */
const matcherOf = (patterns: readonly string[]): RegExp =>
  new RegExp(`^(${patterns.join('|').replaceAll('*', '.*')})$`);

/** A parameter's name may end in `:version` or `:label`, which its ARN does not have. */
const withoutVersion = (name: string): string =>
  name.startsWith('arn:') ? name.split(':').slice(0, 6).join(':') : name.replace(/:.*$/, '');

/** The credentials that no pattern covers. A role names each, so a new one takes a deploy. */
export function outsidePatterns(
  names: Names,
  descriptor: OperatorDescriptor,
  references: readonly SecretReference[],
): Record<'ssm' | 'secretsManager', string[]> {
  const patterns = patternsOf(names, descriptor);
  const outside = (stored: string[], of: string[]): string[] => {
    const covered = matcherOf(of);
    return [...new Set(stored)].filter((name) => !covered.test(name));
  };
  return {
    ssm: outside(
      references.flatMap((each) => ('ssm' in each ? withoutVersion(each.ssm) : [])),
      patterns.ssm,
    ),
    secretsManager: outside(
      references.flatMap((each) => ('secretsManager' in each ? each.secretsManager : [])),
      patterns.secretsManager,
    ),
  };
}

export function credentialStatements(
  names: Names,
  descriptor: OperatorDescriptor,
  references: readonly SecretReference[],
  { kmsKeys }: AwsSettings,
): Statement[] {
  const patterns = patternsOf(names, descriptor);
  const { ssm, secretsManager } = outsidePatterns(names, descriptor, references);
  // A store decrypts with a key of its own region, which need not be the stage's.
  const stores = [...new Set(kmsKeys.map((key) => key.split(':')[3]))].flatMap((region) =>
    ['ssm', 'secretsmanager'].map((service) => `${service}.${region}.amazonaws.com`),
  );
  const decrypt = {
    Action: 'kms:Decrypt',
    Resource: kmsKeys,
    Condition: { StringLike: { 'kms:ViaService': stores } },
  };
  return [
    { Action: 'ssm:GetParameter', Resource: [...patterns.ssm, ...ssm].map(parameterArn) },
    {
      Action: 'secretsmanager:GetSecretValue',
      Resource: [
        ...patterns.secretsManager.map((pattern) => arn('secretsmanager', `secret:${pattern}`)),
        ...secretsManager.map(secretArn),
      ],
    },
    ...(kmsKeys.length > 0 ? [decrypt] : []),
  ];
}

export const parameterArn = (name: string): unknown =>
  name.startsWith('arn:') ? name : arn('ssm', `parameter/${name.replace(/^\//, '')}`);

/** Secrets Manager ends each ARN with six random characters. A `*` would match longer names too. */
const secretArn = (id: string): unknown =>
  id.startsWith('arn:') ? id : arn('secretsmanager', `secret:${id}-??????`);
