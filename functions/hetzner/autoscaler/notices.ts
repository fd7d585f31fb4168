import * as z from 'zod';
import { HOUR } from '../../../shared/duration.ts';
import type { KubeObject } from '../../../shared/kube/types.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { emitEvent, type Notice } from '../../../shared/runtime/events.ts';
import { inParallel } from './orders.ts';

const MOST_PER_PASS = 50;
const MOST_REMEMBERED = 2000;

const SAID = { name: 'autoscaler-notices.v1', schema: z.array(z.string()), lifetimeMs: 7 * 24 * HOUR };

/** With `onceEveryMs` it is said again after that long; without, once for as long as it stays true. */
export interface Remark extends Notice {
  regarding: KubeObject;
}

/** Writes the Events that earlier passes have not, warnings first. What is over the limit waits for a later pass. */
export async function report(context: Context, remarks: readonly Remark[]): Promise<void> {
  if (remarks.length === 0) return;
  const nowMs = context.now();
  const said = (await context.cache.get(SAID)) ?? [];
  const known = new Set(said);
  const all = remarks
    .toSorted((a, b) => Number(b.type === 'Warning') - Number(a.type === 'Warning'))
    .slice(0, MOST_REMEMBERED / 2)
    .map((remark) => {
      const { regarding, reason, message, onceEveryMs = Infinity } = remark;
      const content = [regarding.metadata.uid, reason, message, Math.floor(nowMs / onceEveryMs)];
      return { remark, id: context.secrets.digest(content).slice(0, 12) };
    });
  const fresh = all.filter(({ id }) => !known.has(id)).slice(0, MOST_PER_PASS);
  if (fresh.length === 0) return;
  await inParallel(fresh, ({ remark }) => emitEvent(context, remark.regarding, remark));
  const current = [...fresh, ...all.filter(({ id }) => known.has(id))].map(({ id }) => id);
  await context.cache.set(SAID, [...new Set([...current, ...said])].slice(0, MOST_REMEMBERED));
}
