import { describe, expect, it } from 'vitest';
import { declarations } from '../../../functions/declarations.ts';
import { descriptors } from '../../../functions/descriptors.ts';
import { configSchema } from '../../../functions/settings.ts';
import { outsidePatterns } from '../../../infra/stack/credentials.ts';
import { clusterTemplate } from '../../../infra/stack/forwarders.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { refuseOverLimits } from '../../../infra/stack/limits.ts';
import { stackOf } from '../../../infra/stack/stack.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';
import { resourcesOf } from '../../support/aws/project.ts';

const names = namesOf('prod', 'eu-central-1');
const eks = {
  name: 'shop',
  region: 'us-east-1',
  server: 'https://eks.invalid',
  certificateAuthorityData: '',
};

function stackFor(settings) {
  const config = configSchema.parse(settings);
  return stackOf(names, config, deployedFunctions(config, descriptors));
}

const fleetOf = (size, { folder = '/outboard/prod/clusters', stack } = {}) => ({
  clusters: Object.fromEntries(
    Array.from({ length: size }, (_, index) => {
      const stored = (what) => ({ ssm: `${folder}/c${index}/${what}` });
      const section = {
        operators: { coder: 'active', hetzner: 'active' },
        kubeconfigs: { coder: stored('kubeconfig-coder'), hetzner: stored('kubeconfig-hetzner') },
        hetzner: { token: stored('hcloud-token') },
        forwarder: { stack },
      };
      return [`c${index}`, section];
    }),
  ),
});

it('is the same for 3 clusters as for 1,000', () => {
  const large = stackFor(fleetOf(1000, { stack: 'own' }));

  expect(large).toEqual(stackFor(fleetOf(3, { stack: 'own' })));
  expect(() => refuseOverLimits(large, names)).not.toThrow();
});

it('exports the role of each function', () => {
  expect(stackFor({}).Outputs.CoderProvisionerRoleArn).toMatchObject({
    Value: { 'Fn::GetAtt': ['CoderProvisionerRole', 'Arn'] },
    Export: { Name: 'outboard-prod-coder-provisioner-role-arn' },
  });
});

it('deploys an operator that no cluster uses yet, if it is named', () => {
  const { Resources } = stackFor({ ...fleetOf(1), aws: { operators: ['instanceha'] } });

  expect(['InstancehaRole', 'KubeBindRequestRole'].map((id) => id in Resources)).toEqual([true, false]);
});

describe('limits', () => {
  const subnetIds = Array.from({ length: 17 }, (_, index) => `subnet-${index}`);
  const inVpc = { Type: 'AWS::Lambda::Function', Properties: { VpcConfig: { SubnetIds: subnetIds } } };

  it('let 100 clusters stay as the first release added them', () => {
    expect(() => refuseOverLimits(stackFor(fleetOf(100)), names)).not.toThrow();
  });

  it.each([
    [
      /policy of Hetzner\w+Role is 1\d,\d{3}, and may be 10,240; store/,
      stackFor(fleetOf(100, { folder: '/x' })),
    ],
    [/number of resources is \d+, and may be 500; give clusters their own stacks/, stackFor(fleetOf(200))],
    [/SubnetIds in Mine is 17, and may be 16/, { Resources: { Mine: inVpc } }],
  ])('refuse %s', (message, template) => {
    expect(() => refuseOverLimits(template, names)).toThrow(message);
  });
});

describe('path patterns', () => {
  const readersOf = (reference) =>
    descriptors
      .filter((each) => Object.values(outsidePatterns(names, each, [reference])).flat().length === 0)
      .map(({ name }) => name);

  it.each([
    [{ ssm: '/outboard/prod/clusters/eu/kubeconfig-coder' }, ['coder']],
    [{ ssm: '/outboard/prod/clusters/eu/hcloud-token:3' }, ['hetzner']],
    [{ ssm: '/outboard/prod/clusters/coder/hetzner/token' }, ['hetzner']],
    [{ ssm: '/outboard/prod/clusters/shared/hcloud-token' }, ['hetzner']],
    [{ secretsManager: 'outboard/prod/clusters/eu/coder/kubeconfig' }, ['coder']],
    [{ ssm: '/outboard/prod/clusters/eu/shared/kubeconfig' }, descriptors.map(({ name }) => name)],
    [{ ssm: '/outboard/prod/clusters/eu/kubeconfig' }, []],
    [{ ssm: '/outboard/canary/clusters/eu/kubeconfig-coder' }, []],
  ])('give %j to %j', (reference, readers) => {
    expect(readersOf(reference)).toEqual(readers);
  });

  it("let a store in a key's own region decrypt with it", () => {
    const { Resources } = stackFor({ aws: { kmsKeys: ['arn:aws:kms:us-west-2:123456789012:key/1'] } });
    const { Statement } = Resources.InstancehaRole.Properties.Policies[0].PolicyDocument;

    expect(Statement.find(({ Action }) => Action === 'kms:Decrypt').Condition.StringLike).toEqual({
      'kms:ViaService': ['ssm.us-west-2.amazonaws.com', 'secretsmanager.us-west-2.amazonaws.com'],
    });
  });
});

describe("a cluster's own stack", () => {
  function templateFor(section) {
    const eu = { operators: { instanceha: 'active' }, ...section };
    eu.forwarder = { stack: 'own', ...section.forwarder };
    return clusterTemplate(names, 'eu', configSchema.parse({ clusters: { eu } }).clusters.eu, declarations);
  }

  it("guarantee 11: lets the forwarder put only its own source, on the stage's bus", () => {
    const [{ Policies }] = Object.values(resourcesOf(templateFor({ eks }), 'IAM::Role'));

    expect(Policies[0].PolicyDocument.Statement[0]).toEqual({
      Effect: 'Allow',
      Action: 'events:PutEvents',
      Resource: { 'Fn::Sub': expect.stringMatching(/:events:eu-central-1:.*:event-bus\/outboard-prod$/) },
      Condition: {
        'ForAllValues:StringEquals': { 'events:source': ['outboard.cluster.eu'] },
        Null: { 'events:source': 'false' },
      },
    });
  });

  it.each([
    [{}, ['ForwarderUser']],
    [{ eks }, ['Forwarder', 'PodIdentity', 'InstancehaAccessEntry']],
    [{ eks, kubeconfig: { ssm: '/eu' } }, ['Forwarder', 'PodIdentity']],
    [{ eks: { ...eks, account: '222222222222' }, forwarder: { issuer: 'https://a.invalid' } }, ['Forwarder']],
  ])('holds, for %j, %j', (section, ids) => {
    expect(Object.keys(templateFor(section).Resources)).toEqual(ids);
  });
});
