import { StringDecoder } from 'node:string_decoder';
import { OutboardError } from '../util/errors.ts';
import { readAnswer } from '../util/http.ts';
import { isJsonObject, parseJson } from '../util/json.ts';
import type { Connection } from './connection.ts';
import { collectionPath, KubeError, metadataOnly } from './request.ts';
import type { Kind, KubeObject } from './types.ts';

export interface Selection {
  kind: Kind;
  metadataOnly?: boolean;
  labelSelector?: string;
  fieldSelector?: string;
}

/** One function's use of a watch. */
export interface Interest {
  name: string;
  /** The function gets no events while this kind's CRD is absent. */
  needs?: Kind;
  /** The part of an object that matters; undefined if the object does not. Without it, every change matters. */
  view?(object: KubeObject): unknown;
  ignores?(object: KubeObject): boolean;
}

export interface WatchSpec extends Selection {
  interests: Interest[];
  /** No reconciler depends on it, so it does not count for readiness, and a gap in it needs no resync. */
  diagnostic?: boolean;
}

export interface WatchEvent<T extends KubeObject = KubeObject> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

/** After this error the watch starts from a new version, because resuming might return the same frame for ever. */
export class BadFrame extends OutboardError {}

const EVENT_TYPES: unknown[] = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'];
const MAX_FRAME = 16 * 1024 * 1024;

/** A version to watch from. The list sets no `resourceVersion`, because with `0` the server ignores the limit. */
export async function currentVersion(
  connection: Connection,
  { kind, fieldSelector }: Selection,
  signal: AbortSignal,
): Promise<string> {
  // With a selector the server scans until it finds a match. Only a name is kept, as RBAC may be limited to it.
  const byName = fieldSelector?.startsWith('metadata.name=') ? fieldSelector : undefined;
  const list = await connection.json<{ metadata: { resourceVersion: string } }>(
    {
      method: 'GET',
      path: collectionPath(kind),
      query: { limit: 1, fieldSelector: byName },
      headers: metadataOnly('PartialObjectMetadataList'),
    },
    signal,
  );
  return list.metadata.resourceVersion;
}

/** Resolves once the server has accepted the watch. An `ERROR` event is thrown as a `KubeError`. */
export async function openWatch<T extends KubeObject>(
  connection: Connection,
  selection: Selection,
  from: { resourceVersion: string; timeoutSeconds: number },
  signal: AbortSignal,
): Promise<AsyncIterable<WatchEvent<T>>> {
  const { kind, labelSelector, fieldSelector } = selection;
  const response = await connection.open(
    {
      method: 'GET',
      path: collectionPath(kind),
      query: { watch: 'true', allowWatchBookmarks: 'true', labelSelector, fieldSelector, ...from },
      headers: selection.metadataOnly ? metadataOnly('PartialObjectMetadata') : {},
    },
    signal,
  );
  if (response.statusCode !== 200) throw new KubeError((await readAnswer(response)).reply);
  return watchEvents<T>(response);
}

/** One JSON object per line, cut into chunks anywhere. */
export async function* watchEvents<T extends KubeObject>(
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<WatchEvent<T>> {
  const decoder = new StringDecoder();
  let partial = '';
  for await (const chunk of chunks) {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = partial + (lines[0] ?? '');
    partial = lines.pop() ?? '';
    if (partial.length > MAX_FRAME) throw new BadFrame('a watch frame is longer than 16 MiB');
    for (const line of lines) if (line.trim()) yield parseFrame<T>(line);
  }
  if (partial.trim()) throw new OutboardError('the watch ended in the middle of a frame');
}

function parseFrame<T extends KubeObject>(line: string): WatchEvent<T> {
  const frame = parseJson(line);
  if (isJsonObject(frame) && isJsonObject(frame.object)) {
    const { type, object } = frame;
    if (type === 'ERROR') throw new KubeError({ status: Number(object.code) || 500, body: object });
    const versioned = isJsonObject(object.metadata) && typeof object.metadata.resourceVersion === 'string';
    if (versioned && EVENT_TYPES.includes(type)) return frame as unknown as WatchEvent<T>;
  }
  // The line is left out: a Secret's metadata can carry its values.
  throw new BadFrame('the watch sent a frame that is not a watch event');
}
