import type { Context, SQSEvent } from 'aws-lambda';
import { kubeconfigOf, settingsOf } from '../config/lookup.ts';
import { Connection } from '../kube/connection.ts';
import { loadKubeconfig } from '../kube/kubeconfig.ts';
import { MemoryQueue } from '../local/queue.ts';
import { observing } from '../plan/observe.ts';
import { describeKey } from '../queue/message.ts';
import { createHandler } from '../runtime/handler.ts';
import type { Operator } from '../runtime/operator.ts';
import type { PassMiddleware } from '../runtime/pass.ts';
import type { Platform } from '../runtime/platform.ts';
import { batchSchema } from './batch.ts';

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
  const handler = createHandler(operator, { ...platform, queue, connect, middleware: [report, observing] });

  // A sweep or a resync comes back as one message per key. Timers are dropped.
  for (let { Records } = batchSchema.parse(event); Records.length > 0;) {
    await handler({ Records } as SQSEvent, context);
    Records = queue.take(10).map((body, index) => ({ messageId: String(index), body }));
  }
  queue.close();
  return { passes, setAside: queue.deadLetters.map(({ reason }) => reason) };
}
