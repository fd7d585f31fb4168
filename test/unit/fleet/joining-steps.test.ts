import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { eksOf } from '../../../cli/cluster/inspect.ts';
import { joiningSteps } from '../../../cli/joining/steps.ts';
import { sh } from '../../../cli/output/shell.ts';
import { descriptors } from '../../../functions/descriptors.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';

const server = 'https://AB12.gr7.eu-west-1.eks.amazonaws.com';
const eks = { name: 'shop', region: 'eu-west-1', server, certificateAuthorityData: 'Q0E=' };

const stepsFor = (settings, more) =>
  joiningSteps({
    cluster: 'eu',
    settings: clusterSettingsSchema.parse(settings),
    operators: descriptors.filter(({ name }) => name === 'coder'),
    names: namesOf('prod', 'us-east-1'),
    kube: {},
    withoutCrds: [],
    ...more,
  });
const scriptOf = (steps) => steps.flatMap(({ commands }) => commands).join('\n');

/** Runs one step in bash. Each program is a stand-in function, which prints its call on stderr. */
function run(settings, title, standIns) {
  const functions = Object.entries({ sleep: ':', ...standIns }).map(
    ([name, body]) => `${name}() { echo ${name} "$*" >&3; ${body}\n}`,
  );
  const script = scriptOf(stepsFor(settings).filter((step) => step.title.startsWith(title)));
  const whole = ['set -euo pipefail', 'exec 3>&2', ...functions, script].join('\n');
  return spawnSync('bash', ['-c', whole], { encoding: 'utf8', env: { ...process.env, EKS_PROFILE: 'shop' } });
}

describe('on EKS', () => {
  const describing = (endpoint, mode) => ({
    aws: `case "$*" in *cluster.endpoint*) echo ${endpoint};; *authenticationMode*) echo ${mode};; *describe-addon*) return 1;; esac`,
  });

  it.each(['arn:aws:eks:eu-west-1:123456789012:cluster/shop', 'shop.eu-west-1.eksctl.io'])(
    'the cluster is found in the name %s',
    (name) => {
      expect(eksOf({ name, server, ca: 'Q0E=' })).toMatchObject(eks);
    },
  );

  it.each([
    ['gets the Pod Identity agent', server, 'API_AND_CONFIG_MAP', 0, 'create-addon'],
    [
      'in CONFIG_MAP mode is refused, with the fix',
      server,
      'CONFIG_MAP',
      1,
      'authenticationMode=API_AND_CONFIG_MAP',
    ],
    ['is not mistaken for its namesake in this account', 'https://other', 'API', 1, 'set eks.account'],
  ])('a cluster %s', (_, endpoint, mode, status, said) => {
    const result = run({ eks }, 'Prepare', describing(endpoint, mode));
    expect(result).toMatchObject({ status, stderr: expect.stringContaining(said) });
  });

  it("another account's cluster gets its access entries under that account's profile, for this account's roles", () => {
    const settings = {
      eks: { ...eks, account: '210987654321' },
      forwarder: { stack: 'own', issuer: 'https://oidc.example.com' },
    };
    const aws = 'case "$*" in sts*) echo 123456789012;; *describe-access-entry*) return 1;; esac';

    const { status, stderr } = run(settings, 'Give it', { aws, outboard: ':' });

    expect(status, stderr).toBe(0);
    expect(stderr).toContain(
      'aws eks --region eu-west-1 --profile shop create-access-entry --cluster-name shop --principal-arn ' +
        'arn:aws:iam::123456789012:role/outboard-prod-us-east-1-coder-provisioner --kubernetes-groups outboard:coder',
    );
  });

  it.each([
    ['are restarted if they started before their association', '', true],
    ['are left alone once they have credentials', 'AWS_CONTAINER_CREDENTIALS_FULL_URI', false],
  ])('pods %s', (_, pods, restarts) => {
    const standIns = { outboard: ':', helm: 'cat', kubectl: `echo ${pods}` };
    const { status, stderr } = run(
      { eks, forwarder: { image: 'example.com/outboard' } },
      'Install',
      standIns,
    );
    expect([status, stderr.includes('rollout restart')]).toEqual([0, restarts]);
  });

  it('no kubeconfig is stored', () => {
    expect(scriptOf(stepsFor({ eks }))).not.toMatch(/put-parameter|crds/);
  });
});

it('stores nothing when the kubeconfig cannot be made', () => {
  const settings = { kubeconfigs: { coder: { ssm: '/eu' } } };
  const { status, stderr } = run(settings, 'Let the functions', { outboard: 'return 1', aws: ':' });
  expect([status, stderr.includes('put-parameter')]).toEqual([1, false]);
});

it('names the file of --config in every command that reads settings', () => {
  const script = scriptOf(stepsFor({ eks, forwarder: { stack: 'own' } }, { file: 'canary.yaml' }));
  const commands = script.match(/outboard (publish|doctor|cluster) .*/g);

  expect(commands.length).toBeGreaterThan(3);
  for (const command of commands) expect(command).toContain('--config canary.yaml');
});

it("keeps a user's text one word", () => {
  expect(sh`kubectl ${[]} --context ${"it's $(mine)"} get`).toBe(`kubectl --context 'it'\\''s $(mine)' get`);
});
