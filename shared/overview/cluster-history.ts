import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { ignoreNotFound, retryOnConflict } from '../kube/conflict.ts';
import type { Connection } from '../kube/connection.ts';
import { configMaps } from '../kube/kinds.ts';
import { objectPath, PATCH_TYPES } from '../kube/request.ts';
import type { PolicyRule } from '../operator/declaration.ts';
import { PRIVATE } from '../operator/declaration.ts';
import { groupBy } from '../util/collections.ts';
import { together } from '../util/concurrency.ts';
import { HOUR, SECOND } from '../util/duration.ts';
import { messageOf, OutboardError } from '../util/errors.ts';
import { parseJson } from '../util/json.ts';
import type { Log } from '../util/telemetry.ts';
import {
  answering,
  entrySchema,
  HISTORY_KEPT_MS,
  type History,
  type HistoryEntry,
  type HistoryQuery,
} from './history.ts';

const WEEK_MS = 7 * 24 * HOUR;
/** Thirty days touch six weeks at most. Each week overwrites the one six before it. */
export const HISTORY_CONFIG_MAPS = Array.from({ length: 6 }, (_, index) => `outboard-history-${index}`);
const ENTRY = 'entries.jsonl.gz';
/** A ConfigMap takes 1 MiB. Past either limit, the week's oldest entries go. */
const MAX_PACKED_BYTES = 700_000;
const MAX_TEXT_BYTES = 16_000_000;
const MAX_UNSAVED = 5000;
/** Entries that follow each other closely share a write. */
const GATHER_MS = 2 * SECOND;
const RETRY_MS = 30 * SECOND;

export const HISTORY_RULE: PolicyRule = {
  apiGroups: [''],
  resources: [configMaps.plural],
  resourceNames: HISTORY_CONFIG_MAPS,
  verbs: ['get', 'create', 'patch'],
};

const weekOf = (ms: number): number => Math.floor(ms / WEEK_MS);
const placeOf = (week: number) => ({
  namespace: 'kube-system',
  name: HISTORY_CONFIG_MAPS[week % HISTORY_CONFIG_MAPS.length] ?? '',
});

/** The history of `outboard run`. It is kept in the cluster, where it outlives a pod and any workstation can read it. */
export class ClusterHistory implements History {
  readonly #connection: Connection;
  readonly #log: Pick<Log, 'warn'>;
  #unsaved: HistoryEntry[] = [];
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> = Promise.resolve();
  #problem = '';

  constructor(connection: Connection, log: Pick<Log, 'warn'>) {
    this.#connection = connection;
    this.#log = log;
  }

  /** The entry is saved a moment later, or by `flush`. */
  async add(entry: HistoryEntry): Promise<void> {
    if (this.#unsaved.push(entry) > MAX_UNSAVED) this.#unsaved.shift();
    this.#flushIn(GATHER_MS);
  }

  /** It never throws. What could not be saved is tried again. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#saving = this.#saving.then(async () => {
      for (const [week, entries] of groupBy(this.#unsaved.splice(0), ({ at }) => weekOf(at))) {
        await retryOnConflict(() => this.#append(week, entries)).catch((error: unknown) => {
          const problem = messageOf(error);
          if (problem !== this.#problem) this.#log.warn('cannot save the history', { error: problem });
          this.#problem = problem;
          this.#unsaved = [...entries, ...this.#unsaved].slice(-MAX_UNSAVED);
          this.#flushIn(RETRY_MS);
        });
      }
    }));
  }

  async read({ cluster, ...query }: HistoryQuery): Promise<HistoryEntry[]> {
    const now = Date.now();
    const first = weekOf(Math.max(query.sinceMs, now - HISTORY_KEPT_MS));
    const weeks = await together(
      Array.from({ length: weekOf(now) - first + 1 }, (_, index) => this.#load(first + index)),
    );
    const entries = weeks
      .flatMap(({ lines }) => lines)
      .flatMap((line) => entrySchema.safeParse(parseJson(line)).data ?? []);
    return answering(entries.reverse(), query);
  }

  #flushIn(ms: number): void {
    this.#timer ??= setTimeout(() => void this.flush(), ms).unref();
  }

  async #load(week: number): Promise<{ lines: string[]; resourceVersion?: string }> {
    const place = placeOf(week);
    const stored = await this.#connection
      .json<NonNullable<typeof configMaps.shape>>({ method: 'GET', path: objectPath(configMaps, place) })
      .catch(ignoreNotFound);
    const { version = '1', week: storedWeek } = stored?.data ?? {};
    if (version !== '1')
      throw new OutboardError(`ConfigMap kube-system/${place.name} is from a newer Outboard; upgrade`);
    const packed = Buffer.from((storedWeek === String(week) && stored?.binaryData?.[ENTRY]) || '', 'base64');
    // A week that someone has damaged counts as empty, so that the history goes on.
    const text = await promisify(gunzip)(packed, { maxOutputLength: 2 * MAX_TEXT_BYTES }).catch(() => '');
    return {
      lines: text.toString().split('\n').filter(Boolean),
      resourceVersion: stored?.metadata.resourceVersion,
    };
  }

  async #append(week: number, entries: readonly HistoryEntry[]): Promise<void> {
    // No object has version 1, so with it the apply creates the ConfigMap or fails.
    const { lines, resourceVersion = '1' } = await this.#load(week);
    const packed = await pack([...lines, ...entries.map((entry) => JSON.stringify(entry))]);
    const { apiVersion, kind } = configMaps;
    await this.#connection.json({
      method: 'PATCH',
      path: objectPath(configMaps, placeOf(week)),
      query: { fieldManager: 'outboard', force: 'true' },
      headers: { 'content-type': PATCH_TYPES.apply },
      body: {
        apiVersion,
        kind,
        metadata: { ...placeOf(week), resourceVersion, annotations: { [PRIVATE]: 'true' } },
        data: { version: '1', week: String(week) },
        binaryData: { [ENTRY]: packed.toString('base64') },
      },
    });
  }
}

async function pack(lines: readonly string[]): Promise<Buffer> {
  const text = Buffer.from(lines.join('\n'));
  const packed = await promisify(gzip)(text);
  const fits = packed.length <= MAX_PACKED_BYTES && text.length <= MAX_TEXT_BYTES;
  return fits ? packed : pack(lines.slice(Math.ceil(lines.length / 10)));
}
