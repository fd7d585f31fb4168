import * as z from 'zod';
import { clusterOf, SOURCE_PREFIX } from '../../events/names.ts';
import { heartbeatSchema } from '../../events/schema.ts';
import packageJson from '../../package.json' with { type: 'json' };
import { forwarderOf, settingsOf } from '../../shared/config/lookup.ts';
import { sendToDeadLetters, unknownCluster, type Rejection } from '../../shared/dispatch/dead-letters.ts';
import type { Services } from '../../shared/platform/aws/lambda/services.ts';
import { saveHeartbeat, SILENT_AFTER_MS } from '../../shared/platform/aws/stage/heartbeats.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';
import { describeIssues } from '../../shared/util/errors.ts';
import { parseJson } from '../../shared/util/json.ts';

const eventSchema = z.object({
  source: z.string().startsWith(SOURCE_PREFIX),
  time: z.string().transform(Date.parse).pipe(z.number()).optional(),
  detail: heartbeatSchema,
});

/** Stores a forwarder's last heartbeat for `outboard status`, and counts it for the alarm on silence. */
export async function recordHeartbeat(services: Services, body: string): Promise<void> {
  const { table, metrics } = services;
  const { config } = services.settings;
  const reject = (rejection: Rejection) => sendToDeadLetters(services, HEARTBEAT_FUNCTION, body, rejection);
  const { data: event, error } = eventSchema.safeParse(parseJson(body));
  if (!event) return reject({ cause: 'malformed', reason: describeIssues(error) });
  const cluster = clusterOf(event);
  const settings = settingsOf(config, cluster);
  if (!settings) return reject(unknownCluster(cluster));
  const at = Math.min(event.time ?? Infinity, Date.now());
  // A late or replayed heartbeat says nothing about now, and must not hide a newer one.
  if (Date.now() - at > SILENT_AFTER_MS) return;
  const ready = event.detail.ready ?? true;
  const { version: forwarderVersion = '', kubernetes: kubernetesVersion } = event.detail;
  await saveHeartbeat(table, cluster, {
    at,
    ready,
    forwarderVersion,
    kubernetesVersion,
    stageVersion: packageJson.version,
  });
  // CloudWatch bills each series, and only a cluster in the stage's stack has an alarm of its own.
  const apart = forwarderOf(settings).stack === 'stage' || config.aws.metrics === 'all';
  metrics.count('outboard_heartbeats_total', apart ? { cluster } : {}, Number(ready));
}
