import {
  MINUTE,
  stalled,
  type ClusterSettings,
  type KubeObject,
  type NewMetadata,
  type Unfinished,
} from '../../../shared/index.ts';
import { IDENTITY, OLD_IDENTITY, SERVES } from '../apis/names.ts';
import type { ServiceNamespaceStatus } from '../apis/schemas.ts';

const MAX_NAME = 63;
const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;

/** An APIServiceNamespace, or one that is about to be created. The consumer chooses its name, but not its status. */
interface Wanted {
  metadata: NewMetadata;
  status?: ServiceNamespaceStatus;
}

export const prefixedName = ({ metadata }: Wanted): string => `${metadata.namespace}-${metadata.name}`;

/** The value of the annotation by which a provider namespace belongs to this object. */
export const servedBy = ({ metadata }: Wanted): string => `${metadata.namespace}/${metadata.name}`;

export const serves = (namespace: KubeObject, wanted: Wanted): boolean =>
  namespace.metadata.annotations?.[SERVES] === servedBy(wanted);

/** A namespace that was once given stays, whatever the settings say now. */
export const providerNamespaceOf = (wanted: Wanted, settings: ClusterSettings): string =>
  wanted.status?.namespace ||
  (settings['kube-bind'].isolation === 'None' ? wanted.metadata.name : prefixedName(wanted));

/** A fault in the name alone, which nothing but another name can fix. */
export function nameProblem(wanted: Wanted, settings: ClusterSettings): Unfinished | undefined {
  const { name: own } = wanted.metadata;
  const name = providerNamespaceOf(wanted, settings);
  if (name.length > MAX_NAME) {
    const room = MAX_NAME - (name.length - own.length);
    const message = `namespace ${own} would be ${name} on the provider, which is too long; use at most ${room} characters`;
    return stalled('NamespaceNameTooLong', message);
  }
  if (NAMESPACE_NAME.test(name) && NAMESPACE_NAME.test(own)) return undefined;
  const message = `${JSON.stringify(own)} cannot be a namespace's name; use lower-case letters, digits and dashes`;
  return stalled('InvalidNamespaceName', message);
}

/** Why the consumer cannot have the provider namespace, given what exists under its name. */
export function namespaceProblem(
  wanted: Wanted,
  existing: KubeObject | undefined,
  settings: ClusterSettings,
): Unfinished | undefined {
  const cause = conflictOf(wanted, existing, settings);
  // A namespace of someone else's is not watched, so a timer checks whether the conflict has ended.
  return nameProblem(wanted, settings) ?? (cause ? stalled('NamespaceConflict', cause, MINUTE) : undefined);
}

function conflictOf(wanted: Wanted, existing: KubeObject | undefined, settings: ClusterSettings) {
  if (existing && serves(existing, wanted)) return undefined;
  const { isolation, namespacePrefix } = settings['kube-bind'];
  const name = providerNamespaceOf(wanted, settings);
  const annotations = existing?.metadata.annotations ?? {};
  const unprefixed = name !== prefixedName(wanted);
  if (unprefixed && ['kube-', namespacePrefix].some((prefix) => name.startsWith(prefix)))
    return `the name ${name} is reserved on the provider; use another namespace`;
  if (!existing) return undefined;
  if (annotations[SERVES] ?? annotations[IDENTITY] ?? annotations[OLD_IDENTITY])
    return `namespace ${name} on the provider belongs to another consumer; use another namespace`;
  // Without isolation, upstream's backend gave out namespaces that existed, and did not annotate them.
  if (isolation === 'None' && wanted.status?.namespace === wanted.metadata.name) return undefined;
  return (
    `namespace ${name} exists on the provider and was not made for this consumer; use another namespace, ` +
    `or have an administrator annotate it ${SERVES}=${servedBy(wanted)}`
  );
}
