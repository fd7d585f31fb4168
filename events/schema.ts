import * as z from 'zod';
import { SCHEMA_VERSION, SOURCE_PREFIX } from './names.ts';

const schemaVersion = z.literal(SCHEMA_VERSION, { error: 'unknown schema version' });
const name = z.string().min(1).max(253);

/** The functions that the change matters to. If it is absent, the event goes to all that watch the kind. */
const concerns = z.array(z.string()).optional();

export const changeSchema = z.object({
  schemaVersion,
  apiVersion: name,
  kind: name,
  namespace: z.string().max(63).optional(),
  name,
  uid: z.string().max(64).optional(),
  resourceVersion: z.string().max(64).optional(),
  /** The object is gone, or has left the watch's selector. */
  deleted: z.boolean().optional(),
  owner: z.object({ apiVersion: name, kind: name, name, uid: z.string().optional() }).optional(),
  concerns,
});
export type Change = z.infer<typeof changeSchema>;

export const resyncSchema = z.object({ schemaVersion, concerns });

export const heartbeatSchema = z.object({
  schemaVersion,
  /** Whether every watch was live. */
  ready: z.boolean().optional(),
  /** Of the forwarder, and of the API server. */
  version: z.string().max(64).optional(),
  kubernetes: z.string().max(64).optional(),
});

const source = z.string().startsWith(SOURCE_PREFIX);

/** An event as EventBridge delivers it. Unknown fields, such as `replay-name`, are ignored. */
export const clusterEventSchema = z.discriminatedUnion('detail-type', [
  z.object({ source, 'detail-type': z.literal('ObjectChanged'), detail: changeSchema }),
  z.object({ source, 'detail-type': z.literal('Resync'), detail: resyncSchema }),
  z.object({ source, 'detail-type': z.literal('Heartbeat'), detail: heartbeatSchema }),
]);
export type ClusterEvent = z.infer<typeof clusterEventSchema>;

/** The constant input of a scheduled rule. */
export const sweepSchema = z.object({
  schemaVersion,
  sweep: z.string(),
  /** The rule's interval, over which the sweep is spread. Without it, all of the sweep starts at once. */
  overMs: z.number().positive().optional(),
  /** Set by a function that has split the sweep of a large fleet. */
  part: z.object({ index: z.int(), of: z.int().positive() }).optional(),
});
export type SweepEvent = z.infer<typeof sweepSchema>;
