import type { Context } from 'aws-lambda';
import { kubeconfigOf, settingsOf } from '../../../config/lookup.ts';
import type { PassMiddleware } from '../../../controller/pass.ts';
import { createHandler } from '../../../dispatch/handler.ts';
import { readBatch } from '../../../dispatch/middleware.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import { Connection } from '../../../kube/connection.ts';
import { loadKubeconfig } from '../../../kube/kubeconfig.ts';
import { describeKey } from '../../../operator/key.ts';
import type { Operator } from '../../../operator/operator.ts';
import { observing } from '../../../plan/observe.ts';
import { noMetrics } from '../../../util/telemetry.ts';
import { MemoryQueue } from '../../local/queue.ts';

/**
 * `serverless invoke local` holds no lease, so it only reads, and returns what each pass would change.
 * A cluster that the settings give no way into is reached by the user's own kubeconfig.
 */
export async function invokeLocally(
  operator: Operator,
  platform: Platform,
  event: unknown,
  context: Context,
) {
  const passes: unknown[] = [];
  const report: PassMiddleware = async (request, next) => {
    const result = await next(request);
    const { type: outcome, ...why } = result.outcome;
    const { key } = request;
    passes.push({
      cluster: key.cluster,
      key: describeKey(key),
      outcome,
      ...why,
      wouldChange: result.changes,
    });
    return result;
  };
  const own = new Connection(() => loadKubeconfig({}));
  const connect = (cluster: string): Connection => {
    const access = settingsOf(platform.config, cluster) ?? {};
    return 'eks' in access || kubeconfigOf(access, operator.declaration.family)
      ? platform.connect(cluster)
      : own;
  };
  const queue = new MemoryQueue();
  const handler = createHandler(operator, {
    ...platform,
    metrics: noMetrics,
    queue,
    connect,
    middleware: [report, observing],
  });

  // A sweep or a resync comes back as one message per key. Timers are dropped.
  for (let { Records } = readBatch(event); Records.length > 0;) {
    await handler({ Records }, context);
    Records = queue.take(10).map((body, index) => ({ messageId: String(index), body }));
  }
  queue.close();
  return { passes, setAside: queue.deadLetters.map(({ reason }) => reason) };
}
