import { kinds, together, withParsedSpec, type KubeObject } from '../../../shared/index.ts';
import { instanceHa, type InstanceHa, type Pass } from './declaration.ts';
import { isAgentOf, variableOf, type Deployment } from './deployment.ts';
import { invalid } from './report.ts';

/** An InstanceHa, and the cloud that its agent has been started for, if it has one. */
export interface Claimant {
  object: InstanceHa;
  running?: string;
}

const isWeak = (cipher: string): boolean =>
  /^\+*((NULL|ENULL|ANULL|ALL)$|@SECLEVEL=0)/.test(cipher.toUpperCase());

/** What is wrong with the object by itself. */
export function problemWith({ metadata, spec }: InstanceHa): string | undefined {
  const { name, namespace } = metadata;
  const { topologyRef } = spec;
  if (!/^[a-z][a-z0-9-]{0,54}$/.test(name))
    return 'metadata.name: must start with a letter, have no dots and at most 55 characters, since it names a Service';
  if (topologyRef && name.length > 52)
    return 'metadata.name: must have at most 52 characters with a topologyRef, since it names a finalizer';
  if (topologyRef && !topologyRef.name) return 'spec.topologyRef.name: must name a Topology';
  if (topologyRef?.namespace && topologyRef.namespace !== namespace)
    return `spec.topologyRef.namespace: must be empty or ${namespace}`;
  if (spec.instanceHaKdumpPort === spec.instanceHaHeartbeatPort)
    return 'spec.instanceHaHeartbeatPort: must differ from instanceHaKdumpPort';
  const weak = spec.metricsTLS.cipherSuites.split(':').find(isWeak);
  return weak && `spec.metricsTLS.cipherSuites: ${weak} allows weak ciphers; remove it`;
}

/**
 * Two agents on one cloud would fence the same hosts. A running agent keeps its cloud. Otherwise the oldest object
 * gets it.
 */
export function cloudProblem(own: Claimant, others: readonly Claimant[]): string | undefined {
  const cloud = own.object.spec.openStackCloud;
  if (own.running !== undefined && own.running !== cloud)
    return `spec.openStackCloud: cannot be changed; set it back to "${own.running}", or create another InstanceHa`;
  const rank = ({ running, object: { metadata } }: Claimant): string =>
    `${running === undefined ? 1 : 0} ${metadata.creationTimestamp} ${metadata.name}`;
  const holder = others.find(
    (other) => (other.running ?? other.object.spec.openStackCloud) === cloud && rank(other) < rank(own),
  );
  return (
    holder &&
    `spec.openStackCloud: InstanceHa ${holder.object.metadata.name} already has "${cloud}"; delete one of the two`
  );
}

const cloudOf = (owner: KubeObject, deployment: Deployment | undefined): string | undefined =>
  deployment && isAgentOf(owner, deployment) ? variableOf(deployment, 'OS_CLOUD') : undefined;

/** The rules of upstream's webhook, which may not be installed. */
export async function validate({ kube, object }: Pass, deployment: Deployment | undefined): Promise<void> {
  const problem = problemWith(object);
  if (problem) throw invalid(problem);

  const { namespace, uid } = object.metadata;
  const siblings = (await kube.list(instanceHa.kind, { namespace }))
    .filter(({ metadata }) => metadata.uid !== uid)
    .flatMap((each) => withParsedSpec(instanceHa, each) ?? []);
  const others = await together(
    siblings.map(async (other) => ({
      object: other,
      running: cloudOf(other, await kube.get(kinds.deployments, other.metadata.name, namespace)),
    })),
  );
  const clash = cloudProblem({ object, running: cloudOf(object, deployment) }, others);
  if (clash) throw invalid(clash);
}
