import { MemoryTable } from '../../../effects/memory-table.ts';
import { structuredLog } from '../../../util/logger.ts';
import { MemoryQueue } from '../../local/queue.ts';
import { Deployment } from '../stage/deployment.ts';
import { CloudWatchMetrics } from '../stage/metrics.ts';
import { readPackaged } from './packaged.ts';

/** What every function has around it. Under `serverless invoke local` it touches no deployed queue or table. */
export function servicesOf(functionName: string) {
  const packaged = readPackaged();
  const deployment = new Deployment();
  return {
    ...packaged,
    rules: packaged.rules[functionName] ?? [],
    deployment,
    queue: packaged.local ? new MemoryQueue() : deployment.queue(functionName),
    table: packaged.local ? new MemoryTable() : deployment.table,
    log: structuredLog(),
    metrics: new CloudWatchMetrics(
      deployment.names.metricNamespace,
      packaged.config.aws.metrics,
      packaged.metrics[functionName],
    ),
  };
}
export type Services = ReturnType<typeof servicesOf>;
