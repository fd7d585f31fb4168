import { controllerOf, controls, kinds, SECOND, wait, type KubeObject } from '../../../shared/index.ts';
import { NETWORKS, securityContextConstraints } from './companions.ts';
import type { Problem } from './conditions.ts';
import type { Pass } from './declaration.ts';
import { IMAGE_CONFIG_MAP, namesFor } from './names.ts';
import { podTemplateFor, TEMPLATE_REVISION, type PodInputs } from './pod.ts';
import { Blocked, unlessVanished } from './report.ts';

export type Deployment = NonNullable<typeof kinds.deployments.shape>;

export const BUILT_IN_IMAGE = 'quay.io/podified-antelope-centos9/openstack-openstackclient:current-podified';
const IN_PROGRESS = 'Deployment in progress';

type Template = NonNullable<Deployment['spec']>['template'];

const agentIn = (template: Template | undefined) =>
  template?.spec?.containers.find((each) => each.name === 'instanceha');

function variableIn(template: Template | undefined, name: string): string | undefined {
  const value = agentIn(template)?.env?.find((each) => each.name === name)?.value;
  return typeof value === 'string' ? value : undefined;
}

export const variableOf = (deployment: Deployment, name: string): string | undefined =>
  variableIn(deployment.spec?.template, name);

/** The Go operator puts no label on most children, so after a restore only this shows whose they are. */
export function isOrphanedAgentOf({ metadata: { name } }: KubeObject, deployment: Deployment | undefined) {
  return (
    !!deployment &&
    !controllerOf(deployment) &&
    deployment.spec?.selector.matchLabels?.service === name &&
    variableOf(deployment, 'INSTANCEHA_CR_NAME') === name
  );
}

export const isAgentOf = (owner: KubeObject, deployment: Deployment): boolean =>
  controls(owner, deployment) || isOrphanedAgentOf(owner, deployment);

/** The options for applying a child that has no labels. */
export const adoptionFor = (owner: KubeObject, deployment: Deployment | undefined) =>
  ({ unowned: isOrphanedAgentOf(owner, deployment) ? 'adopt' : 'refuse' }) as const;

/** A change to any of these restarts an agent, also one that has an older template. */
const inputsOf = (template: Template): unknown => [
  variableIn(template, 'CONFIG_HASH'),
  // It comes from the spec, but the switch that stops fencing must never wait.
  variableIn(template, 'INSTANCEHA_DISABLED'),
  agentIn(template)?.image,
  template.metadata?.annotations?.[NETWORKS],
  template.spec?.affinity,
  template.spec?.topologySpreadConstraints?.map(({ labelSelector, ...constraint }) => constraint),
];

/**
 * OpenShift gives a pod its user and group, and refuses a pod that names them. Elsewhere the agent needs both, to
 * start as a user other than root and to read its Secrets, unless it is seen to do without.
 */
export async function needsFixedUser({ kube }: Pass, live: Deployment | undefined): Promise<boolean> {
  const template = live?.spec?.template;
  const named = template?.spec?.securityContext?.fsGroup ?? agentIn(template)?.securityContext?.runAsUser;
  return (!live || named !== undefined) && !(await kube.isServed(securityContextConstraints));
}

export async function chooseImage({ kube, object, settings }: Pass): Promise<string> {
  if (object.spec.containerImage) return object.spec.containerImage;
  const images = await kube.get(kinds.configMaps, IMAGE_CONFIG_MAP, object.metadata.namespace);
  return images?.data?.['instanceha-image'] || settings.instanceha.defaultImage || BUILT_IN_IMAGE;
}

export async function applyDeployment(pass: Pass, live: Deployment | undefined, inputs: PodInputs) {
  if (await makeWay(pass, live))
    throw new Blocked('Info', wait(SECOND, 'ReplacingDeployment', IN_PROGRESS, 10 * SECOND));
  const { name, namespace } = pass.object.metadata;
  const template = podTemplateFor(pass.object, inputs);
  const manifest = {
    metadata: { name },
    // Two agents must not overlap.
    spec: {
      replicas: 1,
      strategy: { type: 'Recreate' },
      selector: { matchLabels: template.metadata.labels },
      template,
    },
  };
  const restarts = live && variableOf(live, 'CONFIG_HASH') !== inputs.configHash;
  const words = restarts
    ? `restart the agent in Deployment ${namespace}/${name}, since an input has changed`
    : undefined;
  const options = {
    ...adoptionFor(pass.object, live),
    live: live ?? null,
    words,
    template: { revision: TEMPLATE_REVISION, inputs: inputsOf },
  };
  return unlessVanished(pass.children.apply(kinds.deployments, manifest, options), IN_PROGRESS);
}

/** Deletes a Deployment with the selector of an older release. True until it and its agent are gone. */
async function makeWay({ kube, object }: Pass, live: Deployment | undefined): Promise<boolean> {
  const { name, namespace } = object.metadata;
  if (!live) {
    const labelSelector = `service,service!=${name}`;
    const fieldSelector = `spec.serviceAccountName=${namesFor(name).serviceAccount},status.phase=Running`;
    const left = await kube.list(kinds.pods, { namespace, labelSelector, fieldSelector, metadataOnly: true });
    return left.some((pod) => controllerOf(pod)?.name.startsWith(`${name}-`));
  }
  if (!controls(object, live)) return false;
  if (live.metadata.deletionTimestamp) return true;
  if (live.spec?.selector.matchLabels?.service === name) return false;
  await kube.delete(kinds.deployments, live, {
    words: `delete Deployment ${namespace}/${name}, whose selector is outdated`,
  });
  return true;
}

export function readinessOf({ metadata, spec, status }: Deployment): true | Problem {
  const counts = [status?.replicas, status?.readyReplicas, status?.updatedReplicas];
  const rolledOut =
    status?.observedGeneration === metadata.generation && counts.every((count) => count === spec?.replicas);
  return rolledOut || { severity: 'Info', message: IN_PROGRESS };
}
