import { settingsOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import { compareText } from '../../shared/util/collections.ts';
import { isJsonObject, sameJson } from '../../shared/util/json.ts';

const MAX_VALUE_LENGTH = 200;
const SIGNS = { added: '+', changed: '~', removed: '-' };

export interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
}

export interface ClusterChange {
  cluster: string;
  change: keyof typeof SIGNS;
  /** For a new cluster, those that differ from the defaults. */
  fields: FieldChange[];
}

export function fieldChanges(before: unknown, after: unknown, path: string[] = []): FieldChange[] {
  if (sameJson(before, after)) return [];
  const [was = {}, is = {}] = [before, after];
  const keys = isJsonObject(was) && isJsonObject(is) ? Object.keys({ ...was, ...is }) : [];
  if (!isJsonObject(was) || !isJsonObject(is) || keys.length === 0)
    return [{ path: path.join('.'), before, after }];
  return keys.sort(compareText).flatMap((key) => fieldChanges(was[key], is[key], [...path, key]));
}

export function changesBetween(
  before: Config | undefined,
  after: Config,
  defaults: ClusterSettings,
): ClusterChange[] {
  const clusters = Object.keys({ ...before?.clusters, ...after.clusters }).sort(compareText);
  return clusters.flatMap((cluster): ClusterChange[] => {
    const [was, is] = [before && settingsOf(before, cluster), settingsOf(after, cluster)];
    if (!is) return [{ cluster, change: 'removed', fields: [] }];
    const fields = fieldChanges(was ?? defaults, is);
    return was && fields.length === 0 ? [] : [{ cluster, change: was ? 'changed' : 'added', fields }];
  });
}

function shown(value: unknown): string {
  const text = JSON.stringify(value) ?? '(not set)';
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : text;
}

export function describeChanges(changes: readonly ClusterChange[]): string[] {
  if (changes.length === 0) return ['No cluster differs from the published settings.'];
  const totals = Object.keys(SIGNS).map(
    (kind) => `${changes.filter(({ change }) => change === kind).length} ${kind}`,
  );
  return [
    ...changes.flatMap(({ cluster, change, fields }) => [
      `${SIGNS[change]} cluster ${cluster}`,
      ...fields.map(
        ({ path, before, after }) =>
          `    ${path}: ${change === 'changed' ? `${shown(before)} -> ` : ''}${shown(after)}`,
      ),
    ]),
    `Clusters: ${totals.join(', ')}.`,
  ];
}
