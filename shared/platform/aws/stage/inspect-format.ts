import * as z from 'zod';
import type { Question } from '../../../inspect/answer.ts';

/** A direct invocation by `outboard why` or the console, which have no credentials for the cluster themselves. */
export const inspectRequest = (cluster: string, question: Question) => ({
  schemaVersion: 1,
  inspect: { cluster, question },
});

export const inspectReplySchema = z.union([
  z.object({ problem: z.string() }),
  z.object({ answered: z.literal(true), answer: z.unknown().optional() }),
]);
export type InspectReply = z.infer<typeof inspectReplySchema>;
