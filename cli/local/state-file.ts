import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import type { Expectation, Item, ItemId } from '../../shared/effects/table.ts';
import { loadKubeconfig, type KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { writeFileAtomically } from '../../shared/util/atomic-file.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { parseJson } from '../../shared/util/json.ts';
import type { Log } from '../../shared/util/telemetry.ts';
import { leasePartition } from '../../shared/workqueue/lease.ts';

const MIN_GAP_MS = 250;
/** Saving takes at most this share of the process's time, however many keys there are. */
const MAX_BUSY = 0.02;

const stateSchema = z.object({
  version: z.literal(1),
  /** The process ID of the `run` that writes the file. It is absent after that process has ended. */
  pid: z.int().positive().optional(),
  /** The lease items, by id. */
  items: z.record(z.string(), z.record(z.string(), z.union([z.string(), z.number()]))),
});
export type State = z.infer<typeof stateSchema>;

/** One file per API server, since several contexts and cluster names can lead to the same one. */
export function statePath(choice: KubeconfigChoice): string {
  const { XDG_STATE_HOME: given = '' } = process.env;
  const { server } = loadKubeconfig(choice).cluster;
  const name = createHash('sha256').update(server.replace(/\/$/, '')).digest('hex').slice(0, 16);
  return join(isAbsolute(given) ? given : join(homedir(), '.local', 'state'), 'outboard', `${name}.json`);
}

/** Undefined if it is absent, damaged or of another version: it is as disposable as the table. */
export function readState(path: string): State | undefined {
  try {
    return stateSchema.safeParse(parseJson(readFileSync(path, 'utf8'))).data;
  } catch {
    return undefined;
  }
}

/** Whether the process that writes this file is still there. */
export function isRunning({ pid }: State): boolean {
  try {
    // Signal 0 only asks.
    return pid !== undefined && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The table of `run`, with its keys' history copied to a file for `why`. */
export class TableWithStateFile extends MemoryTable {
  readonly #path: string;
  readonly #partition: string;
  readonly #log: Log;
  #scheduled = false;
  #gapMs = MIN_GAP_MS;
  #used = false;
  #warned = false;

  constructor(path: string, cluster: string, log: Log) {
    super();
    this.#path = path;
    this.#partition = leasePartition(cluster);
    this.#log = log;
    // Only the history is restored. Leases and timers ended with the process that held them.
    const kept = Object.entries(readState(path)?.items ?? {}).map(
      ([id, { history = '[]', expiresAt = 0 }]): [string, Item] => [id, { history, expiresAt }],
    );
    this.partitions.set(this.#partition, new Map(kept));
    // A standby must not overwrite the leader's file.
    process.once('exit', () => this.#used && this.#save(undefined));
  }

  override update(item: ItemId, fields: Item, expect?: Expectation): Promise<boolean> {
    if (item.partition === this.#partition && !this.#scheduled) {
      this.#used = this.#scheduled = true;
      setTimeout(() => this.#save(process.pid), this.#gapMs).unref();
    }
    return super.update(item, fields, expect);
  }

  #save(pid: number | undefined): void {
    this.#scheduled = false;
    const startedAt = performance.now();
    const state: State = {
      version: 1,
      pid,
      items: Object.fromEntries(this.partitions.get(this.#partition) ?? []),
    };
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      writeFileAtomically(this.#path, JSON.stringify(state), { mode: 0o600, flush: false });
    } catch (error) {
      const fix = 'set XDG_STATE_HOME to a folder that can be written';
      if (!this.#warned)
        this.#log.warn(`\`outboard why\` will have no history; ${fix}`, { error: messageOf(error) });
      this.#warned = true;
    }
    this.#gapMs = Math.max(MIN_GAP_MS, (performance.now() - startedAt) / MAX_BUSY);
  }
}
