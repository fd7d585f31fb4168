import middy from '@middy/core';
import type { Context as LambdaContext, SQSBatchResponse } from 'aws-lambda';
import type { Log, Metrics } from '../util/telemetry.ts';
import {
  flushMetrics,
  logRequestId,
  parseBatch,
  reportBatchItemFailures,
  type Invocation,
  type Middleware,
  type SqsBatch,
} from './middleware.ts';

export type Handler = (event: unknown, context: LambdaContext) => Promise<SQSBatchResponse>;

export interface ChainOptions {
  log: Log;
  metrics: Metrics;
  /** Runs before the batch is parsed, and may answer an invocation that is not a batch. */
  beforeParsing?: Middleware[];
}

/** The Middy chain of every function. `start` returns what handles each message of one invocation. */
export function batchHandler(
  { log, metrics, beforeParsing = [] }: ChainOptions,
  start: (invocation: Invocation) => (body: string) => Promise<void>,
): Handler {
  // Middy's early timeout is off, because each pass keeps its own deadline and ends cleanly.
  const chain = middy<unknown, unknown, Error, Invocation>({ timeoutEarlyInMillis: 0 })
    .use([
      logRequestId(log),
      flushMetrics(metrics),
      ...beforeParsing,
      parseBatch(),
      reportBatchItemFailures(),
    ])
    .handler((event, invocation) => {
      const handle = start(invocation);
      return Promise.allSettled((event as SqsBatch).Records.map(({ body }) => handle(body)));
    });
  // The middleware adds `log` to the context, and turns the results into a response.
  return (event, context) => chain(event, context as Invocation) as Promise<SQSBatchResponse>;
}
