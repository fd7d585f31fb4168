import type { MiddlewareObj } from '@middy/core';
import type { Context as LambdaContext, SQSBatchResponse } from 'aws-lambda';
import * as z from 'zod';
import { describeIssues, InputError, messageOf } from '../util/errors.ts';
import { isJsonObject } from '../util/json.ts';
import { withFields, type Log, type Metrics } from '../util/telemetry.ts';

const batchSchema = z.object({ Records: z.array(z.object({ messageId: z.string(), body: z.string() })) });
export type SqsBatch = z.infer<typeof batchSchema>;

/** Lambda's context, with a log whose records carry this invocation's request ID. */
export type Invocation = LambdaContext & { log: Log };
export type Middleware = MiddlewareObj<unknown, unknown, Error, Invocation>;

/** `serverless invoke` sends one bare event, such as those in `events/samples`. It becomes a batch of one. */
export function readBatch(event: unknown): SqsBatch {
  const isBare = isJsonObject(event) && !('Records' in event);
  const { data, error } = batchSchema.safeParse(
    isBare ? { Records: [{ messageId: 'invoked', body: JSON.stringify(event) }] } : event,
  );
  if (!data) throw new InputError(`the input is not a batch from SQS: ${describeIssues(error)}`);
  return data;
}

export const logRequestId = (log: Log): Middleware => ({
  before({ context }) {
    context.log = withFields(log, { requestId: context.awsRequestId });
  },
});

export function flushMetrics(metrics: Metrics): Middleware {
  const flush = (): void => metrics.flush?.();
  return { after: flush, onError: flush };
}

/** The envelope comes from Lambda, so a bad one fails the invocation. Each body is parsed by its handler. */
export const parseBatch = (): Middleware => ({
  before(request) {
    request.event = readBatch(request.event);
  },
});

/** Turns the handler's result for each record into the list of messages that SQS must deliver again. */
export const reportBatchItemFailures = (): Middleware => ({
  after(request) {
    const results = request.response as PromiseSettledResult<void>[];
    const batchItemFailures = (request.event as SqsBatch).Records.flatMap(({ messageId }, index) => {
      const result = results[index];
      if (result?.status !== 'rejected') return [];
      request.context.log.error('message left for redelivery', {
        messageId,
        error: messageOf(result.reason),
      });
      return [{ itemIdentifier: messageId }];
    });
    request.response = { batchItemFailures } satisfies SQSBatchResponse;
  },
});
