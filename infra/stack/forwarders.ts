import { sourceOf } from '../../events/names.ts';
import type { Access } from '../../shared/config/aws.ts';
import { forwarderOf, kubeconfigOf, modeOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import {
  allowing,
  arn,
  arnOf,
  clusterId,
  exported,
  inline,
  logicalId,
  merge,
  type Resource,
  type Resources,
  type Statement,
} from './cloudformation.ts';

/** The clusters whose forwarder's identity and alarm are in the stage's stack. No other is in its template. */
export const clustersInStage = (config: Config): [string, ClusterSettings][] =>
  Object.entries(config.clusters).filter(([, settings]) => forwarderOf(settings).stack === 'stage');

/** The name of a forwarder's role or user. */
export const identityName = (names: Names, cluster: string, access: Access): string =>
  forwarderOf(access).stack === 'own' ? names.clusterStack(cluster) : names.forwarder(cluster);

/** CloudFormation cannot change a resource's type, so a user and a role have different ids. */
const idFor = (roleId: string, access: Access): string =>
  forwarderOf(access).signIn === 'keys' ? `${roleId}User` : roleId;

export const stageForwarder = (names: Names, cluster: string, access: Access): Resources => ({
  [idFor(clusterId(cluster, 'Forwarder'), access)]: identityOf(names, cluster, access, arnOf('Bus')),
});

/** The functions that sign in to this EKS cluster with their own role. */
export const usingAccessEntries = (
  settings: ClusterSettings,
  declarations: readonly Declaration[],
): Declaration[] =>
  declarations.filter(
    ({ family }) => settings.eks && modeOf(settings, family) !== 'off' && !kubeconfigOf(settings, family),
  );

/** EKS resources can be made only in the cluster's own region. IAM is the same in all. */
export const clusterStackRegion = ({ region }: Names, { eks }: Access): string =>
  (eks?.account === undefined && eks?.region) || region;

/** A cluster's own stack. It imports nothing, so it never blocks a change to the stage. */
export function clusterTemplate(
  names: Names,
  cluster: string,
  settings: ClusterSettings,
  declarations: readonly Declaration[],
) {
  const id = idFor('Forwarder', settings);
  const bus = arn('events', `event-bus/${names.bus}`, names.region);
  const output = `${names.clusterStack(cluster)}-forwarder-arn`;
  return {
    AWSTemplateFormatVersion: '2010-09-09',
    Description: `Cluster ${cluster} of Outboard's stage ${names.stage} in ${names.region}`,
    Resources: {
      [id]: identityOf(names, cluster, settings, bus),
      ...eksResources(names, settings, declarations),
    },
    Outputs: { ForwarderArn: exported(output, "The forwarder's role or user", arnOf(id)) },
  };
}

function eksResources(names: Names, settings: ClusterSettings, declarations: readonly Declaration[]) {
  const { eks } = settings;
  if (!eks || eks.account !== undefined) return {};
  const { signIn, namespace, serviceAccount } = forwarderOf(settings);
  const association: Resource = {
    Type: 'AWS::EKS::PodIdentityAssociation',
    Properties: {
      ClusterName: eks.name,
      Namespace: namespace,
      ServiceAccount: serviceAccount,
      RoleArn: arnOf('Forwarder'),
    },
  };
  return merge([
    signIn === 'pod-identity' ? { PodIdentity: association } : {},
    ...usingAccessEntries(settings, declarations).map(({ name, family }) => ({
      [logicalId(name, 'AccessEntry')]: {
        Type: 'AWS::EKS::AccessEntry',
        Properties: {
          ClusterName: eks.name,
          PrincipalArn: arn('iam', `role/${names.role(name)}`, ''),
          KubernetesGroups: [`outboard:${family}`],
        },
      },
    })),
  ]);
}

/** A cluster's identity in AWS. It may put events on the bus, with its own `source` and no other. */
function identityOf(names: Names, cluster: string, access: Access, bus: unknown): Resource {
  const Policies = inline([
    {
      Action: 'events:PutEvents',
      Resource: bus,
      // The condition covers all values, so that a valid entry cannot carry a forged one in the same call.
      Condition: {
        'ForAllValues:StringEquals': { 'events:source': [sourceOf(cluster)] },
        Null: { 'events:source': 'false' },
      },
    },
    { Action: 'events:DescribeEventBus', Resource: bus },
  ]);
  const trust = trustOf(cluster, access, names.region);
  const name = identityName(names, cluster, access);
  return trust
    ? {
        Type: 'AWS::IAM::Role',
        Properties: { RoleName: name, AssumeRolePolicyDocument: allowing([trust]), Policies },
      }
    : { Type: 'AWS::IAM::User', Properties: { UserName: name, Policies } };
}

/** Undefined for keys, which belong to a user. */
function trustOf(cluster: string, access: Access, region: string): Statement | undefined {
  const { signIn, issuer = '', namespace, serviceAccount } = forwarderOf(access);
  if (signIn === 'keys') return undefined;
  if (signIn === 'pod-identity') {
    const { name = cluster, region: itsRegion = region } = access.eks ?? {};
    return {
      Principal: { Service: 'pods.eks.amazonaws.com' },
      Action: ['sts:AssumeRole', 'sts:TagSession'],
      Condition: {
        StringEquals: {
          'aws:RequestTag/eks-cluster-arn': arn('eks', `cluster/${name}`, itsRegion),
          'aws:RequestTag/kubernetes-namespace': namespace,
          'aws:RequestTag/kubernetes-service-account': serviceAccount,
        },
      },
    };
  }
  const provider = issuer.replace('https://', '');
  return {
    Principal: { Federated: arn('iam', `oidc-provider/${provider}`, '') },
    Action: 'sts:AssumeRoleWithWebIdentity',
    Condition: {
      StringEquals: {
        [`${provider}:sub`]: `system:serviceaccount:${namespace}:${serviceAccount}`,
        [`${provider}:aud`]: 'sts.amazonaws.com',
      },
    },
  };
}
