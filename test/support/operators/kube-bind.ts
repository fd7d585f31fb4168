import { boundSchemas, templates } from '../../../functions/kube-bind/apis/kinds.ts';
import { GRANTED_FOR } from '../../../functions/kube-bind/apis/names.ts';
import { GRANT_KINDS } from '../../../functions/kube-bind/export/declaration.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import { namespaces } from '../../../shared/kube/kinds.ts';
import { clusterKind, namespacedKind } from '../../../shared/kube/types.ts';

export const EXPORTS_ON = { 'kube-bind': { exports: true } };

/** A provider's own APIs: one of each scope. */
export const queues = namespacedKind('example.com/v1', 'Queue');
export const brokers = clusterKind('example.com/v1', 'Broker');

export function exportedCrd(kind) {
  const crd = companionCrd(kind);
  return { ...crd, metadata: { ...crd.metadata, labels: { 'kube-bind.io/exported': 'true' } } };
}

/** What a provider needs beside the CRDs of the kinds that we reconcile. */
export const providerCrds = [
  ...[templates, boundSchemas].map(companionCrd),
  ...[queues, brokers].map(exportedCrd),
];

export const resourceOf = ({ plural }) => ({ group: 'example.com', resource: plural, versions: ['v1'] });
export const claimOf = (resource, group = '') => ({
  group,
  resource,
  selector: { labelSelector: { matchLabels: { app: 'queue' } } },
});

export const exportSpec = (more = {}) => ({
  resources: [resourceOf(queues)],
  permissionClaims: [claimOf('secrets')],
  informerScope: 'Namespaced',
  isolation: 'Prefixed',
  ...more,
});

export const manifestOf = ({ apiVersion, kind }, metadata, spec) => ({ apiVersion, kind, metadata, spec });

/** `RoleBinding NAMESPACE/NAME` and so on, for each role and binding of this consumer's exports. */
export async function grantsOf(admin, consumer) {
  const lists = await Promise.all(
    GRANT_KINDS.map((kind) => admin.list(kind, { labelSelector: GRANTED_FOR })),
  );
  return lists
    .flat()
    .map(({ kind, metadata }) => `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`)
    .filter((each) => new RegExp(`[ -]${consumer}[/-]`).test(each))
    .sort();
}

export async function namespaceStands(admin, name) {
  const namespace = await admin.get(namespaces, name);
  return !!namespace && !namespace.metadata.deletionTimestamp;
}
