import * as z from 'zod';

const PROBE_VERSION = 1;

/** The input of a direct invocation by `outboard doctor`. No queue can deliver it: a batch has `Records` on top. */
export const probeRequestSchema = z.object({
  schemaVersion: z.literal(PROBE_VERSION),
  probe: z.object({ cluster: z.string() }),
});

export const probeRequest = (cluster: string) => ({ schemaVersion: PROBE_VERSION, probe: { cluster } });

export const probeReplySchema = z.object({
  settingsDigest: z.string(),
  /** Of the probed cluster's section alone. */
  clusterDigest: z.string().optional(),
  checks: z.array(z.object({ name: z.string(), problem: z.string().optional() })),
});
export type ProbeReply = z.infer<typeof probeReplySchema>;
