import * as z from 'zod';

/** A direct invocation by `outboard doctor --round-trip`, which has no credentials for the cluster itself. */
export const roundTripRequestSchema = z.object({
  schemaVersion: z.literal(1),
  roundTrip: z.object({ cluster: z.string(), step: z.enum(['create', 'delete']) }),
});
export type RoundTripRequest = z.infer<typeof roundTripRequestSchema>;

/** `at` is when the write began, in epoch milliseconds by the function's clock, which also dates the passes. */
export const roundTripReplySchema = z.union([
  z.object({ at: z.number() }),
  z.object({ problem: z.string() }),
]);
export type RoundTripReply = z.infer<typeof roundTripReplySchema>;
