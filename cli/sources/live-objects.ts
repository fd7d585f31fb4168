import type { Item } from '../../shared/effects/table.ts';
import type { ObjectState } from '../../shared/inspect/views.ts';
import type { Context } from '../../shared/operator/context.ts';
import { concerns, listSelectorsOf } from '../../shared/operator/controller.ts';
import { PAUSED, type Declaration, type KindDeclaration } from '../../shared/operator/declaration.ts';
import { describeKey } from '../../shared/operator/key.ts';
import { expectsReady, unreadinessOf, type Unready } from '../../shared/operator/readiness.ts';
import { conditionsOf } from '../../shared/operator/status.ts';
import type { Trouble } from '../../shared/overview/trouble.ts';
import { readLease } from '../../shared/workqueue/lease.ts';
import { objectsIn } from './leases.ts';

export interface Found {
  state: ObjectState;
  trouble?: Trouble;
}

interface Seen {
  namespace?: string;
  name?: string;
  unready?: Unready;
  /** Whether a pass that fails makes it count as not Ready. */
  counts: boolean;
}

async function listObjects({ kube }: Context, declaration: KindDeclaration): Promise<Seen[]> {
  const objects = await kube.listIfServed(declaration.kind, {
    ...listSelectorsOf(declaration),
    keep(object) {
      const { namespace, name, creationTimestamp } = object.metadata;
      const counts = expectsReady(declaration, object);
      const isUntouched =
        counts &&
        !declaration.foreign &&
        object.metadata.annotations?.[PAUSED] !== 'true' &&
        'conditions' in declaration.status.shape &&
        conditionsOf(object.status).length === 0;
      const untouched = {
        since: Date.parse(creationTimestamp),
        reason: 'NotReconciled',
        message: 'no pass has set its conditions',
      };
      const isOurs = concerns(declaration, object) && declaration.manages?.(object) !== false;
      return {
        metadata: { namespace, name },
        isOurs,
        counts,
        unready: unreadinessOf(declaration, object) ?? (isUntouched ? untouched : undefined),
      };
    },
  });
  return (objects ?? [])
    .filter(({ isOurs }) => isOurs)
    .map(({ metadata, ...rest }) => ({ ...metadata, ...rest }));
}

/** One function's objects, as the cluster has them now. `items` add what the last passes on this machine found. */
export async function findObjects(
  context: Context,
  declaration: Declaration,
  items: Record<string, Item>,
): Promise<Found[]> {
  const { cluster } = context;
  const { kind } = declaration.kind;
  const all: Seen[] =
    declaration.keyedBy === 'object' ? await listObjects(context, declaration) : [{ counts: true }];
  return all.flatMap(({ namespace, name, unready: said, counts }) => {
    const id = [declaration.name, namespace, name].join('/');
    const [passed] = objectsIn(new Map([[id, items[id] ?? {}]]));
    if (!passed && name === undefined) return [];
    const { unreadySince: since } = readLease(items[id]);
    const fails = counts && since > 0 && (passed?.outcome === 'failed' || passed?.outcome === 'stalled');
    const unready =
      said ?? (fails ? { since, reason: passed.reason ?? '', message: passed.message ?? '' } : undefined);
    const key = { cluster, namespace, name };
    const state = passed ?? {
      function: declaration.name,
      key: describeKey(key),
      kind,
      outcome: unready ? 'wait' : 'done',
      reason: unready?.reason,
      message: unready?.message,
    };
    return { state, trouble: unready && { ...key, ...unready, function: declaration.name, kind } };
  });
}
