import type { Config } from '../../shared/config/schema.ts';
import type { Item } from '../../shared/effects/table.ts';
import type { AnswerTo, Question } from '../../shared/inspect/answer.ts';
import type { FleetStatus, ObjectState, PassSource } from '../../shared/inspect/views.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Key } from '../../shared/operator/key.ts';
import type { History } from '../../shared/overview/history.ts';
import type { DriverRecord } from '../../shared/safety/driver.ts';
import type { Pause } from '../../shared/safety/pauses.ts';

export interface StatusOptions {
  /** Whether to list every object. By default a small fleet does. */
  objects?: boolean;
  /** In place of each cluster's `notReadyAfter`. */
  notReadyAfterMs?: number;
}

/** A stage, or a kubeconfig's cluster, as `status`, `history`, `why` and the console read it. It changes nothing. */
export interface Source {
  /** For people, as in "stage prod in eu-central-1". */
  readonly name: string;
  readonly config: Config;
  readonly history: Pick<History, 'read'>;
  status(options?: StatusOptions): Promise<FleetStatus>;
  objects(cluster: string): Promise<ObjectState[]>;
  pauses(): Promise<Pause[]>;
  /** What a cluster says of its driver. */
  record?(): Promise<DriverRecord | undefined>;
  /** The table item that holds a key's last passes. */
  passes(functionName: string, key: Key): Promise<{ source?: PassSource; item?: Item }>;
  ask<Q extends Question>(cluster: string, declaration: Declaration, question: Q): Promise<AnswerTo<Q>>;
  close(): void;
}
