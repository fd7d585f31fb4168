import { declarations } from '../../functions/declarations.ts';
import type { Item } from '../../shared/effects/table.ts';
import type { ObjectState } from '../../shared/inspect/views.ts';
import { describeKey } from '../../shared/operator/key.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { readLease } from '../../shared/workqueue/lease.ts';

const kinds = new Map(declarations.map(({ name, kind }) => [name, kind.kind]));

/** The objects behind a cluster's table items. */
export function objectsIn(items: ReadonlyMap<string, Item>): ObjectState[] {
  return [...items].flatMap(([id, item]) => {
    const {
      history: [last],
      failingSince,
    } = readLease(item);
    if (!last || last.gone) return [];
    const [functionName = '', namespace, name] = id.split('/');
    return {
      function: functionName,
      key: describeKey({ cluster: '', namespace, name }),
      kind: name ? kinds.get(functionName) : undefined,
      outcome: last.outcome,
      reason: last.reason,
      message: last.message,
      failingSince: failingSince > 0 ? timestamp(failingSince) : undefined,
      notes: last.notes,
      wouldChange: last.observed ? last.changes : undefined,
    };
  });
}
