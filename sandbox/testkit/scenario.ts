import type { Key } from '../../shared/operator/key.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import type { Document } from '../control-plane/admin.ts';
import type { Sandbox, SandboxOptions } from './sandbox.ts';

/**
 * How to take one kind through its life. Written once, it is what the checks that apply to every kind
 * run on: stop-at-every-call, plan, replay, the search for leaked secrets and the soak.
 */
export interface Scenario {
  /** The function under test. */
  operator: Operator;
  /** Others whose passes it needs in order to converge. */
  supporting?: Operator[];
  /** CRDs of companion kinds. */
  crds?: Document[];
  /** What it needs running; it must also work with everything on, beside other scenarios. */
  sandbox?: Pick<SandboxOptions, 'controllers' | 'scheduler'>;
  /** Starts the stand-ins, once per sandbox. */
  start(sandbox: Sandbox): Promise<Stage>;
}

export interface Stage {
  /** Fields of the cluster's section of `outboard.yaml`. */
  settings?: JsonObject;
  /** Values for the `{ env: NAME }` references in those settings. */
  credentials?: Record<string, string>;
  /** Whether its cases use cluster-wide state, and so must run one after another. */
  serial?: boolean;
  /** Makes what the object will need, but not the object. `id` is a new, existing namespace, and a unique name. */
  prepare(id: string): Promise<Case>;
}

export interface Case {
  /** What a user would do, in order. `create` applies `manifests`. */
  manifests: Document[];
  change(): Promise<void>;
  remove(): Promise<void>;
  /** The passes to run, in order, round after round, until `settled`. */
  keys(): Promise<{ operator: Operator; key: Omit<Key, 'cluster'> }[]>;
  /** Whether the effect of that step is complete. It may also move stand-ins along. */
  settled(step: 'create' | 'change' | 'remove'): Promise<boolean>;
  /** How far to move the clock that passes see after each round, to get past timed waits. */
  roundMs?: number;
  /**
   * What exists in the cluster and outside it, as JSON without IDs, times or random values, so that
   * two cases that ended alike are equal once `id` is blanked out. Anything leaked must show in it.
   */
  state(): Promise<unknown>;
  /** How many writing calls its stand-ins and databases have had. */
  outsideWrites(): number | Promise<number>;
  /** Every secret value in play so far: tokens, keys, passwords, licences, user data. */
  secrets(): Promise<string[]>;
}
