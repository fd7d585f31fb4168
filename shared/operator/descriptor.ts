import type * as z from 'zod';
import type { Kind } from '../kube/types.ts';
import type { JsonObject } from '../util/json.ts';
import type { Labels } from '../util/telemetry.ts';
import type { Context } from './context.ts';
import type { Declaration, IamStatement, Resource } from './declaration.ts';
import type { Check, Operator } from './operator.ts';

/** A problem with an operator's settings. `field` is a key of its section. */
export interface SettingsProblem {
  field: string;
  problem: string;
}

/** An operator's section in each cluster of `outboard.yaml`. Its key is the operator's name. */
export interface SettingsDescriptor<Settings = unknown> {
  /** It must accept `{}`. Each `secretReference` in it is a credential that only this operator's roles may read. */
  schema: z.ZodType<Settings>;
  /** Defaults for `outboard run` and `plan`, where the file sets nothing. */
  fromEnvironment?(env: NodeJS.ProcessEnv): JsonObject;
  /** Why two clusters cannot have these settings at once, if they cannot. */
  conflict?(ours: Settings, theirs: Settings, theirCluster: string): SettingsProblem | undefined;
  /**
   * JSON that identifies the outside resources which these settings claim for one cluster.
   * `outboard run` pins it to the first cluster that it sees, and refuses any other.
   */
  claimedResources?(settings: Settings): unknown[] | undefined;
}

export interface NewCluster {
  name: string;
  /** The values of the operator's flags, by their names in camel case. */
  flags: Record<string, unknown>;
}

/** What `outboard cluster add` does for an operator. */
export interface Onboarding {
  flags?: { flag: string; description: string }[];
  /** Each is stored in SSM under `name`, from the environment variable, and referred to by `field`. */
  credentials?: { field: string; name: string; title: string; variable: string }[];
  /** The other fields of the new section. */
  settings?(cluster: NewCluster): JsonObject;
  notes?(cluster: NewCluster): string[];
}

export type { IamStatement };

export interface MetricSeries {
  metric: string;
  labels?: Labels;
}

/** A CloudWatch alarm on the sum of a series over an hour. */
export interface AlarmDescriptor extends MetricSeries {
  /** Part of the alarm's name, and its heading in docs/alarms.md. */
  name: string;
  meaning: string;
  /** The key under `aws.alarms` in `outboard.yaml` that sets the threshold. */
  setting: string;
  defaultThreshold: number;
}

export interface Monitoring {
  /** Metrics that are always published to CloudWatch, each with the labels that become dimensions. */
  metrics: Record<string, string[]>;
  alarms?: AlarmDescriptor[];
  /** Charts of sums, for the stage's dashboard. */
  charts?: { title: string; series: MetricSeries[] }[];
}

/** What an operator adds to the commands that report. */
export interface Reports<Settings = unknown> {
  /** Lines under each cluster in `outboard status`. */
  status?(settings: Settings): string[];
  /** Notes on one of its objects in `outboard why`. */
  why?(object: Resource): string[];
  /** What one of its objects costs while it exists, for the total of a plan. */
  hourlyCost?(object: Resource): { amount: number; currency?: string } | undefined;
  /** Checks of a deployed cluster's settings in `outboard doctor`. Checks that make calls are a reconciler's `probe`. */
  doctor?(settings: Settings): Check[];
}

/** What an operator has made outside a cluster. */
export interface ExternalResources {
  /** Where they are, as in "at Example Cloud". */
  location: string;
  /** Such as "2 servers, €0.0112 an hour". */
  summary: string;
  /** One row of cells for each. */
  rows: string[][];
}

/** For `outboard cluster remove`. Each step may be repeated. */
export interface Teardown {
  /** Undefined if the operator is not set up for this cluster. It must not call the cluster, which may be gone. */
  list?(context: Context): Promise<ExternalResources | undefined>;
  /** Starts deleting what `list` shows. It is called again until it returns true, for nothing left. */
  destroy?(context: Context, options: { clusterReachable: boolean }): Promise<boolean>;
  /** Undoes what the next operator would not understand, when the objects are kept. */
  release?(context: Context): Promise<void>;
}

/**
 * All that the framework knows of an operator. The forwarder and the deployment read it, so reconcilers
 * and API clients belong behind `load` and `teardown`.
 */
export interface OperatorDescriptor<Settings = unknown> {
  /** The `family` of its declarations, and its name in `outboard.yaml`. */
  name: string;
  declarations: readonly Declaration[];
  /** One reconciler for each declaration. */
  load(): Promise<readonly Operator[]>;
  settings?: SettingsDescriptor<Settings>;
  onboarding?: Onboarding;
  /** Added to the IAM role of each of its functions. */
  iam?: IamStatement[];
  /** The leader Leases of the operator that it replaces. While one is held, it writes nothing. */
  upstreamLeases?: string[];
  monitoring?: Monitoring;
  reports?: Reports<Settings>;
  /** Kinds that other objects depend on. `cluster remove --destroy` deletes them last, in this order. */
  deleteLast?: Kind[];
  /** The names of the ConfigMaps in `kube-system` that hold its state. */
  stateConfigMaps?: string[];
  teardown?(): Promise<Teardown>;
}

/** The settings are parsed with the descriptor's own schema, so all descriptors can be held under one type. */
export const describeOperator = <Settings>(descriptor: OperatorDescriptor<Settings>): OperatorDescriptor =>
  descriptor;
