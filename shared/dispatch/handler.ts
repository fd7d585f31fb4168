import { Isolation } from '../isolation/isolation.ts';
import type { Operator } from '../operator/operator.ts';
import { BatchContext } from './batch-context.ts';
import { Batch } from './batch.ts';
import { batchHandler, type Handler } from './chain.ts';
import type { Middleware } from './middleware.ts';
import type { Platform } from './platform.ts';
import { SharedReads } from './shared-reads.ts';

/** The same handler runs in Lambda and in `outboard run`. A process makes one for each function. */
export function createHandler(operator: Operator, platform: Platform, beforeParsing?: Middleware[]): Handler {
  const { table, queue, now, log, metrics } = platform;
  const isolation = new Isolation(
    { functionName: operator.declaration.name, table, now, log, metrics },
    queue,
  );
  const reads = new SharedReads();
  return batchHandler({ log, metrics, beforeParsing }, (invocation) => {
    const remainingMs = (): number => invocation.getRemainingTimeInMillis();
    const context = new BatchContext(operator, { ...platform, log: invocation.log }, remainingMs, {
      isolation,
      reads,
    });
    const batch = new Batch(context);
    return (body) => batch.handle(body);
  });
}
