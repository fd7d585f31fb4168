import { MemoryQueue } from '../local/queue.ts';
import { MemoryTable } from '../local/table.ts';
import { structuredLog } from '../logger.ts';
import { Deployment } from './deployment.ts';
import { CloudWatchMetrics } from './metrics.ts';
import { readPackaged } from './packaged.ts';

/** What every function has around it. Under `serverless invoke local` it touches no deployed queue or table. */
export function servicesOf(functionName: string) {
  const packaged = readPackaged();
  const deployment = new Deployment();
  return {
    ...packaged,
    rights: packaged.rights[functionName] ?? [],
    deployment,
    queue: packaged.local ? new MemoryQueue() : deployment.queue(functionName),
    table: packaged.local ? new MemoryTable() : deployment.table,
    log: structuredLog(),
    metrics: new CloudWatchMetrics(deployment.names.metricNamespace, packaged.config.aws.metrics),
  };
}
export type Services = ReturnType<typeof servicesOf>;
