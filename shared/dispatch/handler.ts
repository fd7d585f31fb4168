import type { Operator } from '../operator/operator.ts';
import { Batch } from './batch.ts';
import { batchHandler, type Handler } from './chain.ts';
import type { Middleware } from './middleware.ts';
import type { Platform } from './platform.ts';

/** The same handler runs in Lambda and in `outboard run`. */
export const createHandler = (
  operator: Operator,
  platform: Platform,
  beforeParsing?: Middleware[],
): Handler =>
  batchHandler({ ...platform, beforeParsing }, (invocation) => {
    const batch = new Batch(operator, { ...platform, log: invocation.log }, () =>
      invocation.getRemainingTimeInMillis(),
    );
    return (body) => batch.handle(body);
  });
