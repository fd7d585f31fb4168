import { parseDuration } from '../util/duration.ts';
import { isJsonObject, valueAt } from '../util/json.ts';
import type { Access } from './aws.ts';
import { secretReference, type SecretReference } from './fields.ts';
import type { ClusterSettings, Config, Mode } from './schema.ts';

// These are kept apart from the schemas, which a function would otherwise build on every cold start and never use.

export const settingsOf = (config: Config, cluster: string): ClusterSettings | undefined =>
  Object.hasOwn(config.clusters, cluster) ? config.clusters[cluster] : undefined;

/** An operator's own section of a cluster's settings. */
export const sectionOf = (settings: ClusterSettings, operator: string): unknown =>
  Reflect.get(settings, operator);

export const modeOf = (settings: ClusterSettings, family: string): Mode =>
  settings.operators ? (settings.operators[family] ?? 'off') : 'active';

export const sweepIntervalMs = (
  config: Pick<Config, 'sweeps'>,
  sweep: { name: string; everyMs: number },
): number => parseDuration(config.sweeps[sweep.name] ?? '') ?? sweep.everyMs;

/** Undefined where the operator signs in to EKS with its role, or has no way in. */
export const kubeconfigOf = (settings: Access, family: string) =>
  settings.kubeconfigs?.[family] ?? settings.kubeconfig;

/** How the cluster's forwarder signs in to AWS, with the defaults filled in. */
export function forwarderOf(settings: Access) {
  const { signIn, issuer, namespace, serviceAccount, stack = 'stage' } = settings.forwarder ?? {};
  // Pod Identity gives a pod only a role of the cluster's own account.
  const onOwnEks = settings.eks && settings.eks.account === undefined;
  return {
    signIn: signIn ?? (issuer ? 'web-identity' : onOwnEks ? 'pod-identity' : 'keys'),
    issuer,
    stack,
    namespace: namespace ?? 'outboard',
    serviceAccount: serviceAccount ?? 'outboard-forwarder',
  };
}

/** Whether the boolean setting at this dotted path is true. With no path there is no condition. */
export const isEnabled = (settings: ClusterSettings, feature: string | undefined): boolean =>
  feature === undefined || valueAt(settings, feature) === true;

/** The mode of one function: that of its operator, unless its feature is off. */
export const functionMode = (
  settings: ClusterSettings,
  { family, feature }: { family: string; feature?: string },
): Mode => (isEnabled(settings, feature) ? modeOf(settings, family) : 'off');

/** Every secret reference at any depth of some settings. */
export function referencesIn(value: unknown): SecretReference[] {
  if (!Array.isArray(value) && !isJsonObject(value)) return [];
  const reference = secretReference.safeParse(value).data;
  return reference ? [reference] : Object.values(value).flatMap(referencesIn);
}
