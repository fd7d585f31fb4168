import { events } from '../kube/kinds.ts';
import type { KubeObject, Metadata } from '../kube/types.ts';
import { MINUTE, timestamp } from '../util/duration.ts';
import { messageOf } from '../util/errors.ts';
import type { Context } from './context.ts';

export interface EventContent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** The same Event is stored once in each period of this length. The default is 2 minutes. */
  onceEveryMs?: number;
}

type Regarding = Omit<KubeObject, 'metadata'> & { metadata: Pick<Metadata, 'name' | 'namespace' | 'uid'> };

/** Writes a Kubernetes Event. Never throws. It is a write, so send it on a change, not on every pass. */
export async function emitEvent(context: Context, regarding: Regarding, notice: EventContent): Promise<void> {
  const { type, reason, message, onceEveryMs = 2 * MINUTE } = notice;
  const { name, namespace, uid } = regarding.metadata;
  try {
    const now = context.now();
    // The name does the de-duplication, so nothing has to be remembered.
    const suffix = context.secrets.digest([uid, reason, message, Math.floor(now / onceEveryMs)]).slice(0, 16);
    const event = {
      metadata: {
        name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`,
        namespace: namespace ?? 'default',
      },
      involvedObject: { apiVersion: regarding.apiVersion, kind: regarding.kind, name, namespace, uid },
      type,
      reason,
      message: message.slice(0, 1000),
      source: { component: 'outboard' },
      firstTimestamp: timestamp(now),
      lastTimestamp: timestamp(now),
      count: 1,
    };
    await context.kube.create(events, event, `report ${reason} on ${regarding.kind} ${name}`);
  } catch (error) {
    context.log.debug('could not write an Event', { reason, error: messageOf(error) });
  }
}
