import type { Usage } from '../operator/capacity.ts';
import type { Condition } from '../operator/fields.ts';
import type { Trouble } from '../overview/trouble.ts';
import type { PassSummary } from '../workqueue/lease.ts';

// What `status` and `why` print as JSON, and what the console draws. Times are in RFC 3339 unless they are numbers.

/** An object, as its last pass left it. */
export interface ObjectState {
  function: string;
  key: string;
  /** Absent for a loop over the whole cluster. */
  kind?: string;
  outcome: PassSummary['outcome'];
  reason?: string;
  message?: string;
  failingSince?: string;
  /** In `observe` mode. */
  wouldChange?: string[];
  /** Such as a pod template that is waiting. */
  notes?: string[];
}

export type ForwarderState = 'live' | 'not watching' | 'silent' | 'never heard';

export interface ClusterStatus {
  name: string;
  /** Absent where the source cannot tell. In `outboard run`, it says whether the process holds its Lease. */
  forwarder?: ForwarderState;
  lastHeartbeat?: string;
  /** What the operators add. */
  notes: string[];
  versions?: { forwarder?: string; kubernetes?: string };
  objectCount?: number;
  /** One for each operator that buys nodes. */
  usage?: Usage[];
  /** Empty unless they were asked for, since they take one read for each cluster. */
  objects: ObjectState[];
}

export interface QueueStatus extends Record<'waiting' | 'running' | 'timers' | 'deadLetters', number> {
  function: string;
}

export interface FleetStatus {
  /** Both are absent when a kubeconfig's cluster is read. */
  stage?: string;
  region?: string;
  /** For people: where this was read. */
  source: string;
  at: number;
  versions: { cli: string; stage?: string };
  pauses: { cluster?: string; part?: string; message: string }[];
  /** Every object that is not Ready, longest first. `lasted` is set once that is for longer than allowed. */
  notReady: (Trouble & { lasted: boolean })[];
  clusters: ClusterStatus[];
  /** Whether `objects` is filled in. */
  listsObjects: boolean;
  queues: QueueStatus[];
}

export interface Child {
  kind: string;
  namespace?: string;
  name: string;
  /** Such as "2 of 2 ready". */
  state?: string;
}

/** What the cluster says of an object now. It holds nothing of the spec, which may have secrets in it. */
export interface LiveObject {
  resourceVersion?: string;
  conditions: Condition[];
  /** What stands out about it. */
  notes: string[];
  children: Child[];
  /** The sweeps that would wake it now, by name. */
  sweeps: string[];
}

export interface PassSource {
  type: 'run' | 'stage';
  name: string;
  /** False for a `run` that has ended, and its timers with it. */
  running: boolean;
}

export interface ObjectHistory {
  title: string;
  cluster: string;
  /** What stands out about the object, or why it could not be read. */
  notes: string[];
  conditions: Condition[];
  children: Child[];
  resourceVersion?: string;
  /** Where the passes came from. */
  source?: PassSource;
  /** Newest first. */
  passes: PassSummary[];
  next: { at?: string; words: string };
}

/** An object's plan as `outboard plan` prints it, and the children that the plan came across. */
export interface PlanView {
  lines: string[];
  children: Child[];
}

/** The console reads at most this many entries of the history. */
export const CONSOLE_ENTRIES = 1000;
