import * as z from 'zod';
import { emitEvent, HOUR, type Context, type EventContent, type KubeObject } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';

const MAX_PER_PASS = 50;
const MAX_REMEMBERED = 2000;

const SENT = { name: 'autoscaler-notices.v1', schema: z.array(z.string()), lifetimeMs: 7 * 24 * HOUR };

/** With `onceEveryMs` the Event is repeated after that time. Without it, it is written once while it stays true. */
export interface DedupedEvent extends EventContent {
  regarding: KubeObject;
}

/** Writes the Events that earlier passes have not, warnings first. What is over the limit waits for a later pass. */
export async function report(context: Context, events: readonly DedupedEvent[]): Promise<void> {
  if (events.length === 0) return;
  const nowMs = context.now();
  const sent = (await context.cache.get(SENT)) ?? [];
  const known = new Set(sent);
  const all = events
    .toSorted((a, b) => Number(b.type === 'Warning') - Number(a.type === 'Warning'))
    .slice(0, MAX_REMEMBERED / 2)
    .map((event) => {
      const { regarding, reason, message, onceEveryMs = Infinity } = event;
      const content = [regarding.metadata.uid, reason, message, Math.floor(nowMs / onceEveryMs)];
      return { event, id: context.secrets.digest(content).slice(0, 12) };
    });
  const fresh = all.filter(({ id }) => !known.has(id)).slice(0, MAX_PER_PASS);
  if (fresh.length === 0) return;
  await inParallel(fresh, ({ event }) => emitEvent(context, event.regarding, event));
  const current = [...fresh, ...all.filter(({ id }) => known.has(id))].map(({ id }) => id);
  await context.cache.set(SENT, [...new Set([...current, ...sent])].slice(0, MAX_REMEMBERED));
}
