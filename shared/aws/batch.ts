import * as z from 'zod';
import { isFields } from '../json.ts';

/** `serverless invoke` sends one bare event, such as those in `events/samples`. */
export const asBatch = (event: unknown): unknown =>
  isFields(event) && !('Records' in event)
    ? { Records: [{ messageId: 'invoked', body: JSON.stringify(event) }] }
    : event;

export const batchSchema = z.preprocess(
  asBatch,
  z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string() })) }),
);
