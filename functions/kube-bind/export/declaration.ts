import {
  declareKind,
  kinds,
  watch,
  type ClusterSettings,
  type Kind,
  type KubeObject,
  type LoosePassOf,
  type PassOf,
} from '../../../shared/index.ts';
import { exportedCrds, READY_COLUMNS, rule, WITH_EXPORTS } from '../apis/declaring.ts';
import { qualifiedName } from '../apis/fields.ts';
import { boundSchemas, serviceExports, serviceNamespaces, type Export } from '../apis/kinds.ts';
import { GRANTED_FOR, GROUP, RBAC } from '../apis/names.ts';
import { exportSpec, exportStatus } from '../apis/schemas.ts';
import { globalName, localName, PURPOSES } from './grant-names.ts';

export const FINALIZER = 'outboard.dev/permissions';

/** Bindings come first, so that access ends before the roles go. */
export const GRANT_KINDS: Kind[] = [
  kinds.clusterRoleBindings,
  kinds.roleBindings,
  kinds.clusterRoles,
  kinds.roles,
];

type Changed = { name: string; namespace?: string };

const hasResource = ({ spec }: Export, { name }: Changed): boolean =>
  spec.resources.some((each) => qualifiedName(each) === name);

/** Many consumers have an export of one name, so the namespace narrows it down where it can. */
function mayGrant(object: KubeObject, { name, namespace }: Changed, settings: ClusterSettings): boolean {
  if (!namespace) return PURPOSES.some((purpose) => globalName(purpose, object) === name);
  const near =
    settings['kube-bind'].isolation === 'None' || namespace.startsWith(object.metadata.namespace ?? '');
  return near && PURPOSES.some((purpose) => localName(purpose, object) === name);
}

export const serviceExport = declareKind({
  ...WITH_EXPORTS,
  name: 'kube-bind-export',
  handler: 'functions/kube-bind/export/handler.handler',
  description: 'APIs of this cluster that one kube-bind consumer may use, and its permissions for them.',
  kind: serviceExports,
  spec: exportSpec,
  status: exportStatus,
  columns: READY_COLUMNS,
  finalizer: FINALIZER,
  references: [
    { ...exportedCrds, usedBy: hasResource },
    {
      // The konnector's writes to the status do not matter here.
      ...watch(boundSchemas, {
        view: ({ metadata }) => [metadata.generation, metadata.ownerReferences, metadata.annotations],
      }),
      usedBy: hasResource,
    },
    {
      ...watch(serviceNamespaces, {
        view: ({ metadata, status }) => [status?.namespace, metadata.deletionTimestamp],
      }),
      usedBy: () => true,
    },
    ...GRANT_KINDS.map((kind) => ({
      kind,
      labelSelector: GRANTED_FOR,
      usedAcrossNamespaces: () => true,
      usedBy: mayGrant,
    })),
  ],
  rights: [
    // Some clusters ask for `delete` before owner references may be changed.
    rule(GROUP, 'boundschemas', 'create patch delete'),
    rule(GROUP, 'apiservicenamespaces', 'list patch delete'),
    rule('', 'namespaces', 'get patch'),
    ...GRANT_KINDS.map(({ plural }) => rule(RBAC, plural, 'list create patch delete')),
    // Any CRD may be exported, so these take the place of holding every permission that we grant.
    rule(RBAC, 'clusterroles', 'escalate bind'),
    rule(RBAC, 'roles', 'escalate bind'),
  ],
});

export type Pass = PassOf<typeof serviceExport>;
export type LoosePass = LoosePassOf<typeof serviceExport>;
