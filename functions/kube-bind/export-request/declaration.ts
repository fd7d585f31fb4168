import { declareKind, kinds, MINUTE, watch, type KubeObject, type PassOf } from '../../../shared/index.ts';
import { EXPIRY_SWEEP, exportedCrds, READY_COLUMNS, rule, WITH_EXPORTS } from '../apis/declaring.ts';
import { qualifiedName } from '../apis/fields.ts';
import { exportRequests, isFinal, templates } from '../apis/kinds.ts';
import { APPROVED, GROUP } from '../apis/names.ts';
import { exportRequestSpec, exportRequestStatus } from '../apis/schemas.ts';

const LIFETIME_MS = 10 * MINUTE;

/** When the request is to be deleted, if it is final by then. */
export const expiryOf = ({ metadata }: KubeObject): number =>
  Date.parse(metadata.creationTimestamp) + LIFETIME_MS;

export const exportRequest = declareKind({
  ...WITH_EXPORTS,
  name: 'kube-bind-export-req',
  handler: 'functions/kube-bind/export-request/handler.handler',
  description: 'A request to export APIs of this cluster to a kube-bind consumer.',
  kind: exportRequests,
  spec: exportRequestSpec,
  status: exportRequestStatus,
  columns: [{ name: 'Phase', type: 'string', jsonPath: '.status.phase' }, ...READY_COLUMNS],
  references: [
    {
      ...exportedCrds,
      usedBy: ({ spec, status }, { name }) =>
        !isFinal(status) && spec.resources.some((each) => qualifiedName(each) === name),
    },
    {
      ...watch(kinds.namespaces, { view: ({ metadata }) => metadata.annotations?.[APPROVED] }),
      usedBy: ({ metadata, status }, { name }) => !isFinal(status) && metadata.namespace === name,
    },
    {
      ...watch(templates, { view: ({ metadata }) => metadata.generation }),
      usedBy: ({ status }) => !isFinal(status),
    },
  ],
  sweeps: [
    {
      ...EXPIRY_SWEEP,
      wakes: (object, nowMs) => isFinal(object.status) && expiryOf(object) <= nowMs + EXPIRY_SWEEP.everyMs,
    },
  ],
  rights: [
    rule(GROUP, 'apiserviceexportrequests', 'delete'),
    rule(GROUP, 'apiserviceexporttemplates', 'list'),
    rule(GROUP, 'boundschemas', 'get create'),
    rule(GROUP, 'apiserviceexports', 'get create patch'),
    // Some clusters ask for these two before owner references may be set.
    rule(GROUP, 'apiserviceexports/finalizers', 'update'),
    rule(GROUP, 'apiservicenamespaces', 'get create patch delete'),
  ],
});

export type Pass = PassOf<typeof exportRequest>;
