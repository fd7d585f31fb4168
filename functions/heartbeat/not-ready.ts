import { describeKey } from '../../shared/operator/key.ts';
import { countTrouble } from '../../shared/overview/metric.ts';
import type { Services } from '../../shared/platform/aws/lambda/services.ts';

const MAX_NAMED = 20;

/** Runs every minute, because an object that waits or is stalled may have no pass that could report it. */
export async function countNotReady({ settings, table, metrics, log }: Services): Promise<void> {
  const lasting = await countTrouble(table, settings.config, metrics, Date.now());
  const objects = lasting
    .slice(0, MAX_NAMED)
    .map((each) => `${each.cluster}: ${each.kind} ${describeKey(each)}: ${each.reason}`);
  if (lasting.length > 0) log.warn('objects are not Ready', { count: lasting.length, objects });
}
