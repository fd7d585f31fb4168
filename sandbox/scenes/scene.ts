import type { KubeObject } from '../../shared/kube/types.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import type { Document } from '../control-plane/admin.ts';
import type { Sandbox } from '../testkit/sandbox.ts';

/** One operator's part of the demo. */
export interface Scene {
  /** CRDs of companion kinds, beyond those that we reconcile. */
  crds?: Document[];
  /** Files under `examples/`, applied in order once Outboard runs. */
  examples: string[];
  /** Starts the stand-ins. */
  start(sandbox: Sandbox, progress: (line: string) => void): Promise<RunningScene>;
}

export interface RunningScene {
  /** Fields of the cluster's section of `outboard.yaml`. */
  settings?: JsonObject;
  /** Values for the `{ env: NAME }` references in those settings. */
  credentials?: Record<string, string>;
  /** Variables that point `outboard plan` at the stand-in. */
  environment?: Record<string, string>;
  /** What the table shows beside one of this operator's objects. */
  detail?(object: KubeObject): string | undefined;
  /** What is still awaited, beyond every object being Ready. */
  awaited?(): Promise<string | undefined>;
}
