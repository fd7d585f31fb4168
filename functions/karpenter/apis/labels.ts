export const NODE_POOL = 'karpenter.sh/nodepool';
export const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
export const ZONE = 'topology.kubernetes.io/zone';
export const REGION = 'topology.kubernetes.io/region';
export const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';
export const ARCH = 'kubernetes.io/arch';
export const OS = 'kubernetes.io/os';
export const HOSTNAME = 'kubernetes.io/hostname';
export const BETA_ZONE = 'failure-domain.beta.kubernetes.io/zone';
/** Exists only in plans: a Node's zone label, where that differs from its zone. The scheduler goes by the label. */
export const LABELLED_ZONE = 'outboard.dev/labelled-zone';
export const isZoneLabel = (key: string): boolean => key === ZONE || key === BETA_ZONE;
export const REGISTERED = 'karpenter.sh/registered';
export const INITIALIZED = 'karpenter.sh/initialized';
export const DO_NOT_SYNC_TAINTS = 'karpenter.sh/do-not-sync-taints';

export const ON_DEMAND = 'on-demand';

// Annotations
export const TERMINATION_DEADLINE = 'karpenter.sh/nodeclaim-termination-timestamp';
/** On a claim whose Node is to start with `RESERVED_TAINT`: the first claim of those that were bought together. */
export const RESERVED_WITH = 'outboard.dev/reserved-with';

/** On claims and on their Nodes. */
export const TERMINATION_FINALIZER = 'karpenter.sh/termination';

export const DISRUPTED_TAINT = { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' } as const;
export const UNREGISTERED_TAINT = { key: 'karpenter.sh/unregistered', effect: 'NoExecute' } as const;
export const NOT_READY_TAINT = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' } as const;
/** Its value is the name of the node's claim. */
export const RESERVED_TAINT = { key: 'outboard.dev/reserved', effect: 'NoSchedule' } as const;

const EPHEMERAL_TAINTS = new Set([
  'node.kubernetes.io/not-ready:NoExecute',
  'node.kubernetes.io/unreachable:NoSchedule',
  'node.cloudprovider.kubernetes.io/uninitialized:NoSchedule',
  ...[NOT_READY_TAINT, UNREGISTERED_TAINT, RESERVED_TAINT].map(({ key, effect }) => `${key}:${effect}`),
]);

type TaintName = { key: string; effect: string };

/** A taint that is removed from a new node automatically. */
export const isEphemeralTaint = ({ key, effect }: TaintName): boolean =>
  EPHEMERAL_TAINTS.has(`${key}:${effect}`) || key.startsWith('readiness.k8s.io/');

export const sameTaint = (a: TaintName, b: TaintName): boolean => a.key === b.key && a.effect === b.effect;

/** For a metric about a claim. */
export const poolLabelOf = ({ metadata }: { metadata: { labels?: Record<string, string> } }) => ({
  nodepool: metadata.labels?.[NODE_POOL] ?? '',
});
