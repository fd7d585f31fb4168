import * as z from 'zod';
import { clusterOf } from '../../events/names.ts';
import { changeSchema, clusterEventSchema, sweepSchema, type SweepEvent } from '../../events/schema.ts';
import { describeIssues } from '../util/errors.ts';
import { isJsonObject, parseJson } from '../util/json.ts';
import { deferralSchema, keyMessageSchema, MESSAGE_VERSION, type KeyMessage } from '../workqueue/message.ts';

const MAX_MESSAGE_BYTES = 64 * 1024;

/** Asks for a list, and then one message per key. Sweeps, resyncs and changes to references are queued in this form. */
export const fanOutSchema = z.object({
  schemaVersion: z.literal(MESSAGE_VERSION, { error: 'unknown schema version' }),
  cluster: z.string(),
  fanOut: z.union([
    z.object({ sweep: z.string() }),
    z.object({ change: changeSchema }),
    /** With `recovered`, it wakes the keys that were parked on that endpoint. */
    z.object({ resync: z.literal(true), recovered: z.string().optional() }),
  ]),
  tries: z.number().optional(),
  /** Not before this time, in epoch milliseconds. */
  at: z.number().optional(),
  /** The interval of a scheduled sweep. */
  overMs: z.number().positive().optional(),
  ...deferralSchema.shape,
});
export type FanOut = z.infer<typeof fanOutSchema>;

export type Incoming =
  | { type: 'key'; cluster: string; message: KeyMessage }
  | { type: 'fan-out'; cluster: string; message: FanOut }
  | { type: 'change'; cluster: string; change: z.infer<typeof changeSchema> }
  | { type: 'sweep'; event: SweepEvent }
  | { type: 'ignored' }
  | { type: 'malformed'; reason: string };

export const fanOut = (cluster: string, what: FanOut['fanOut']): FanOut => ({
  schemaVersion: MESSAGE_VERSION,
  cluster,
  fanOut: what,
});

/** Reads the body of a queue message: an event from a rule, a sweep from a schedule, or one of our own. */
export function readMessage(body: string): Incoming {
  if (Buffer.byteLength(body) > MAX_MESSAGE_BYTES) return { type: 'malformed', reason: 'larger than 64 KiB' };
  const value = parseJson(body);
  if (!isJsonObject(value)) return { type: 'malformed', reason: 'not a JSON object' };

  const as = <T>(schema: z.ZodType<T>, convert: (parsed: T) => Incoming): Incoming => {
    const result = schema.safeParse(value);
    return result.success
      ? convert(result.data)
      : { type: 'malformed', reason: describeIssues(result.error) };
  };
  // A cluster controls only `detail`, so it cannot make its event look like one of the other forms.
  if ('key' in value)
    return as(keyMessageSchema, (message) => ({ type: 'key', cluster: message.key.cluster, message }));
  if ('fanOut' in value)
    return as(fanOutSchema, (message) => ({ type: 'fan-out', cluster: message.cluster, message }));
  if ('sweep' in value) return as(sweepSchema, (event) => ({ type: 'sweep', event }));
  return as(clusterEventSchema, (event) => {
    const cluster = clusterOf(event);
    switch (event['detail-type']) {
      case 'ObjectChanged':
        return { type: 'change', cluster, change: event.detail };
      case 'Resync':
        return { type: 'fan-out', cluster, message: fanOut(cluster, { resync: true }) };
      case 'Heartbeat':
        return { type: 'ignored' };
    }
  });
}
