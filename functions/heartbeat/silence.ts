import { forwarderOf } from '../../shared/config/lookup.ts';
import { readMessage } from '../../shared/dispatch/inbox.ts';
import type { Services } from '../../shared/platform/aws/lambda/services.ts';
import { findSilent } from '../../shared/platform/aws/stage/heartbeats.ts';

const MAX_NAMED = 50;

export const isSweep = (body: string): boolean => readMessage(body).type === 'sweep';

/** Runs every minute, so that the alarms on silence read a number and do not wait for data to be missing. */
export async function countSilence({ settings, table, metrics, log }: Services): Promise<void> {
  const clusters = Object.entries(settings.config.clusters);
  const expected = clusters.filter(([, each]) => each.forwarder?.alarm !== false).map(([name]) => name);
  const silent = await findSilent(table, expected, Date.now());
  metrics.gauge('outboard_silent_forwarders', silent.length);
  if (silent.length > 0)
    log.warn('forwarders are silent', { count: silent.length, clusters: silent.slice(0, MAX_NAMED) });
  for (const [cluster, each] of clusters) {
    if (forwarderOf(each).stack === 'stage') metrics.count('outboard_heartbeats_total', { cluster }, 0);
  }
}
