import type { Context, Resources } from '../../../shared/index.ts';
import type { NodeClaim, NodeClass } from '../apis/kinds.ts';
import type { Labels } from '../apis/requirements.ts';
import type { CloudProfile } from './profile.ts';

/** A cloud's own ID of a server or an operation. */
export type CloudId = string | number;

/** An instance type in one zone. */
export interface Offering {
  zone: string;
  /** Zone, region and capacity type. */
  labels: Labels;
  /** Per hour, without tax, in the account's currency. */
  price: number;
  /** What the cloud charges, where a NodeOverlay has changed `price`. */
  listPrice?: number;
  /** The most that one server costs in a calendar month, where the cloud has such a cap. */
  monthlyPrice?: number;
  /** Whether it can be bought now. One that cannot stays listed, so that running nodes keep their price. */
  available: boolean;
}

export interface InstanceType {
  name: string;
  /** Those that do not depend on the offering. Each must be well known to the cloud's `LabelSchema`. */
  labels: Labels;
  capacity: Resources;
  allocatable: Resources;
  /** In order of preference. */
  offerings: Offering[];
}

/** A server, in any state but gone. */
export interface Instance {
  id: CloudId;
  providerID: string;
  name: string;
  createdAtMs: number;
  deleting: boolean;
  /** The NodeClaim of this cluster that it was bought for. Unset for a server that is not ours. */
  claimName?: string;
  type: Omit<InstanceType, 'offerings'>;
  /** Zone, region and capacity type. */
  labels: Labels;
  imageID?: string;
  /** What it is billed at. Unset if the cloud does not say. */
  rate?: Pick<Offering, 'price' | 'monthlyPrice'>;
}

export interface LaunchRequest<Class = NodeClass> {
  claim: NodeClaim;
  nodeClass: Class;
  type: InstanceType;
  offering: Offering;
}

export interface Launched<I = Instance> {
  instance: I;
  /** The cloud's operations that have yet to end, for `pollLaunch`. */
  operations: CloudId[];
  /** Each becomes a Warning on the claim. */
  warnings?: { reason: string; message: string }[];
}

export type LaunchState = { state: 'running' | 'done' } | { state: 'failed'; error: Error };

export type DriftVerdict =
  | { type: 'drifted'; reason: string; message: string }
  /** It would be drift, but a person must approve first. The message says how. */
  | { type: 'needs-approval'; reason: string; message: string }
  | { type: 'not-drifted' }
  /** Too little is known, so the claim keeps its condition. */
  | { type: 'unknown' };

/** A node whose condition has had this status for this long is replaced. */
export interface RepairPolicy {
  conditionType: string;
  conditionStatus: string;
  tolerationMs: number;
}

/** The settings that the core reads from the provider's section of `outboard.yaml`. */
export interface KarpenterOptions {
  steerPods: boolean;
  keepPaidHour?: boolean;
  preferencePolicy?: 'Respect' | 'Ignore';
  maxHourlyPrice?: number;
}

/**
 * A cloud, for one pass. Its calls go through that pass's context. It reports trouble with the errors of
 * `errors.ts`, or with a `Stop`; any other error is retried.
 */
export interface CloudProvider<
  Class extends NodeClass = NodeClass,
  I extends Instance = Instance,
> extends CloudProfile {
  readonly options: KarpenterOptions;
  /** Whether the cluster has credentials for this cloud. */
  readonly configured: boolean;
  /** The cache scope of the clusters that share this account's capacity and quotas. */
  accountScope(): string;
  /** Orders a server that is named after the claim. A second order for that name must throw `NameTakenError`. */
  create(request: LaunchRequest<Class>): Promise<Launched<I>>;
  /** Whether an accepted order has been built. `operations` is unset if the reply to `create` was lost. */
  pollLaunch(providerID: string, operations: readonly CloudId[] | undefined): Promise<LaunchState>;
  /** Starts the deletion, unless it has started. Throws `NotFoundError` once the server is gone. */
  delete(instance: I): Promise<void>;
  /** Throws `NotFoundError` only if the cloud itself says that the server is gone. */
  get(providerID: string): Promise<I>;
  /** The server of this name, whoever owns it. */
  findByName(name: string): Promise<I | undefined>;
  /** This cluster's servers. A listing may miss one, so only `get` proves absence. */
  list(): Promise<I[]>;
  /** What this class can launch. Without a class, every type in every zone. */
  getInstanceTypes(nodeClass?: Class): Promise<InstanceType[]>;
  /** Whether a registered server differs from its class. It makes no call. */
  isDrifted(claim: NodeClaim, nodeClass: Class, instance: I): DriftVerdict;
  repairPolicies(): RepairPolicy[];
  /** An ISO 4217 code. Undefined if it cannot be read now. */
  currency(): Promise<string | undefined>;
  /** Deletes what the provider made for pools that are not among these. Undefined stands for claims with no pool. */
  cleanUp?(poolsInUse: ReadonlySet<string | undefined>): Promise<void>;
}

export type ConnectCloud = (context: Context) => CloudProvider;

/** A pass's context, with its cloud. */
export type WithCloud<C = Context> = C & { cloud: CloudProvider };

export const withCloud = <C extends Context>(context: C, connect: ConnectCloud): WithCloud<C> => ({
  ...context,
  cloud: connect(context),
});
