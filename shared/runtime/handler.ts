import middy, { type MiddlewareObj, type MiddyfiedHandler } from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import * as z from 'zod';
import { describeIssues, InputError, messageOf } from '../errors.ts';
import { Batch } from './batch.ts';
import type { Operator } from './operator.ts';
import type { Platform } from './platform.ts';

const batchSchema = z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string() })) });

export type Handler = MiddyfiedHandler<SQSEvent, SQSBatchResponse, Error, Context>;

/** The envelope comes from Lambda, so a bad one fails the invocation. Bodies are judged one by one. */
const parseEnvelope = (): MiddlewareObj<SQSEvent> => ({
  before({ event }) {
    const { error } = batchSchema.safeParse(event);
    if (error) throw new InputError(`the input is not a batch from SQS: ${describeIssues(error)}`);
  },
});

/** The same handler runs in Lambda and in `outboard run`. */
export function createHandler(operator: Operator, platform: Platform): Handler {
  // Middy's early timeout is off: each pass keeps its own deadline, and ends cleanly.
  return middy<SQSEvent, SQSBatchResponse, Error, Context>({ timeoutEarlyInMillis: 0 })
    .use(parseEnvelope())
    .handler(async ({ Records }, context) => {
      const batch = new Batch(operator, platform, () => context.getRemainingTimeInMillis());
      const batchItemFailures: SQSBatchResponse['batchItemFailures'] = [];
      const handle = async ({ messageId, body }: SQSEvent['Records'][number]): Promise<void> => {
        try {
          await batch.handle(body);
        } catch (error) {
          platform.log.error('message left for redelivery', { messageId, error: messageOf(error) });
          batchItemFailures.push({ itemIdentifier: messageId });
        }
      };
      await Promise.all(Records.map(handle));
      return { batchItemFailures };
    });
}
