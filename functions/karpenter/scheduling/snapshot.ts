import type * as k8s from '@kubernetes/client-node';
import type { KubeObject, Stored } from '../../../shared/index.ts';
import type { Node, NodeClaim } from '../apis/kinds.ts';
import type { NodePool } from '../apis/nodepool.ts';
import type { Pod } from '../apis/pods.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import type { InstanceType } from '../cloud/provider.ts';
import type { SpentQuota } from '../cloud/shortages.ts';
import type { LabelSample } from './late-labels.ts';

export interface PoolState {
  pool: NodePool;
  /** Of its class. */
  types: readonly InstanceType[];
  /** The snapshot's, with the NodeOverlays that apply to this pool. */
  priceList?: readonly InstanceType[];
  /** Why it buys nothing now, as a phrase that follows its name. */
  closed?: string;
  /** It has been edited, and its own function has yet to validate it. */
  unchecked?: boolean;
  /** It is trying again after failures, so it buys one node and waits for that to register. */
  retryingAfterBackoff?: boolean;
  /** The workloads that it buys nothing for now, after wasted purchases. `why` follows its name. */
  barred?: { workloads: ReadonlySet<string>; why: string };
  /** Newest first. */
  labelSamples?: readonly LabelSample[];
}

export type DaemonSet = Stored<k8s.V1DaemonSet>;
export type PodDisruptionBudget = Stored<k8s.V1PodDisruptionBudget>;

export interface Storage {
  claims: readonly Stored<k8s.V1PersistentVolumeClaim>[];
  volumes: readonly Stored<k8s.V1PersistentVolume>[];
  classes: readonly Stored<k8s.V1StorageClass>[];
  csiNodes: readonly Stored<k8s.V1CSINode>[];
}

/** All that planning knows. The order of a list never matters. */
export interface Snapshot {
  nowMs: number;
  cloud: CloudProfile;
  /** Of all prices. */
  currency?: string;
  pools: readonly PoolState[];
  claims: readonly NodeClaim[];
  nodes: readonly Node[];
  pods: readonly Pod[];
  daemonSets?: readonly DaemonSet[];
  disruptionBudgets?: readonly PodDisruptionBudget[];
  namespaces?: readonly KubeObject[];
  storage?: Storage;
  /** Names of the claims in a disruption command. */
  disrupting?: readonly string[];
  /** Pending pods that the scheduler keeps refusing, although they seem to fit on a running node. */
  refused?: ReadonlySet<Pod>;
  maxHourlyPrice?: number;
  /** Whether a node that could go is kept until the time that is paid for is nearly over. */
  keepPaidHour?: boolean;
  /** Whether preferred affinities and `ScheduleAnyway` spreads are left out of planning. */
  ignorePreferences?: boolean;
  /** For the benchmark's baseline: fill nodes up to the largest type, and replace nodes by one at most. */
  karpenterRules?: boolean;
  /** The account's quotas that are spent now, and what the cloud said of the first. */
  quotas?: readonly SpentQuota[];
  quotaSpent?: string;
  /** When the cloud last refused an order for a quota, if that was recent. */
  quotaRefusedAtMs?: number;
  /** Every type in every location, to price servers that no pool would buy again. */
  priceList?: readonly InstanceType[];
}
