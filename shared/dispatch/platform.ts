import type { SecretReference } from '../config/fields.ts';
import type { Config } from '../config/schema.ts';
import type { PassMiddleware } from '../controller/pass.ts';
import type { Table } from '../effects/table.ts';
import type { Connection } from '../kube/connection.ts';
import type { History } from '../overview/history.ts';
import type { Log, Metrics } from '../util/telemetry.ts';
import type { Queue } from '../workqueue/queue.ts';

/** What one function runs on. Lambda and `outboard run` differ in this and in nothing else. */
export interface Platform {
  config: Config;
  queue: Queue;
  table: Table;
  /** Without it, nothing is kept for `outboard history`. */
  history?: History;
  /** Called only with names that the configuration has. */
  connect(cluster: string): Connection;
  credential(reference: SecretReference): Promise<string>;
  /** Around every pass; the first is the outermost. */
  middleware: readonly PassMiddleware[];
  now(): number;
  log: Log;
  metrics: Metrics;
}
