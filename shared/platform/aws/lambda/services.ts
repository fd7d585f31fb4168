import { MemoryTable } from '../../../effects/memory-table.ts';
import { structuredLog } from '../../../util/logger.ts';
import { MemoryQueue } from '../../local/queue.ts';
import { Deployment } from '../stage/deployment.ts';
import { CloudWatchMetrics } from '../stage/metrics.ts';
import { readPackaged } from './packaged.ts';
import { PublishedSettings } from './settings.ts';

/** What every function has around it. Under `serverless invoke local` it touches no deployed queue or table. */
export function servicesOf(functionName: string) {
  const packaged = readPackaged();
  const { local } = packaged;
  const deployment = new Deployment();
  const log = structuredLog();
  const metrics = new CloudWatchMetrics(
    deployment.names.metricNamespace,
    packaged.config.aws.metrics,
    packaged.metrics[functionName],
  );
  return {
    local,
    settings: new PublishedSettings({ ...packaged, deployment, log, metrics }),
    rules: packaged.rules[functionName] ?? [],
    deployment,
    queue: local ? new MemoryQueue() : deployment.queue(functionName),
    table: local ? new MemoryTable() : deployment.table,
    log,
    metrics,
  };
}
export type Services = ReturnType<typeof servicesOf>;
