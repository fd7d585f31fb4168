import {
  declareKind,
  isPrivate,
  kinds,
  namespacedKind,
  watch,
  type PassOf,
  type Resource,
} from '../../../shared/index.ts';
import { EXPIRY_SWEEP, rule } from '../apis/declaring.ts';
import { isFinal } from '../apis/kinds.ts';
import { expiryOf } from './expiry.ts';
import { API_VERSION, BINDER, CLAIM, GROUP, IDENTITY, KUBECONFIG, RBAC } from '../apis/names.ts';
import { spec, status, type Spec, type Status } from './schema.ts';

export type Request = Resource<Spec, Status>;

/** What a consumer may do in its own namespace. We must hold these permissions to grant them. */
export const CONSUMER_RULES = [
  rule(GROUP, 'apiserviceexportrequests', 'create delete patch update get list watch'),
  rule('', 'namespaces', 'get'),
  rule('', 'secrets', 'get watch list'),
  rule(GROUP, 'clusterbindings', 'get watch list'),
  rule(GROUP, 'clusterbindings/status', 'get patch update'),
  rule(GROUP, 'apiserviceexports', 'get watch list'),
  rule(GROUP, 'apiserviceexports/status', 'get patch update'),
  rule(GROUP, 'apiservicenamespaces', 'create delete patch update get list watch'),
  rule(GROUP, 'boundschemas', 'get list watch'),
  rule(GROUP, 'boundschemas/status', 'get list patch update'),
];

const isCredential = ({ name }: { name: string }): boolean => name === BINDER || name === KUBECONFIG.name;

/** A request that is in progress may not have saved its consumer namespace yet. */
const mayUse = ({ status }: Request, consumer: string | undefined): boolean =>
  status?.namespace ? status.namespace === consumer : !isFinal(status);

export const request = declareKind({
  name: 'kube-bind-request',
  family: 'kube-bind',
  description: "A kube-bind consumer's namespace on this cluster, and a kubeconfig for it.",
  kind: namespacedKind(API_VERSION, 'BindableResourcesRequest'),
  categories: ['kube-bindings'],
  spec,
  unknownFields: 'stall',
  status,
  columns: [
    { name: 'Template', type: 'string', jsonPath: '.spec.templateRef.name' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
  ],
  children: [watch(kinds.secrets)],
  references: [
    {
      kind: kinds.secrets,
      ignores: isPrivate,
      usedAcrossNamespaces: isCredential,
      usedBy: (object, change) =>
        (isCredential(change) && mayUse(object, change.namespace)) ||
        // A response in a Secret that the request does not own.
        (change.namespace === object.metadata.namespace &&
          change.name === object.status?.kubeconfigSecretRef?.name),
    },
    {
      ...watch(kinds.namespaces, {
        view: ({ metadata: { annotations, deletionTimestamp } }) =>
          annotations?.[IDENTITY] && [annotations[CLAIM], deletionTimestamp],
      }),
      usedBy: (object, { name }) => mayUse(object, name),
    },
  ],
  sweeps: [
    {
      ...EXPIRY_SWEEP,
      // Requests that expire before the next sweep are woken too. Their pass sets a timer, in case the earlier one
      // was lost.
      wakes: ({ spec, status }, nowMs) =>
        (expiryOf(spec, status) ?? Infinity) <= nowMs + EXPIRY_SWEEP.everyMs,
    },
  ],
  rights: [
    ...CONSUMER_RULES,
    rule(GROUP, 'bindableresourcesrequests', 'delete'),
    rule(GROUP, 'apiserviceexporttemplates', 'get'),
    rule(GROUP, 'clusterbindings', 'create'),
    rule('', 'namespaces', 'list create patch'),
    rule('', 'serviceaccounts', 'get create'),
    // A create cannot be limited to a name.
    ...['clusterroles', 'rolebindings'].flatMap((resource) => [
      rule(RBAC, resource, 'create'),
      { ...rule(RBAC, resource, 'get patch'), resourceNames: [BINDER] },
    ]),
  ],
});

export type Pass = PassOf<typeof request>;
