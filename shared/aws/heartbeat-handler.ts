import middy from '@middy/core';
import type { SQSBatchResponse } from 'aws-lambda';
import * as z from 'zod';
import { clusterOf, SOURCE_PREFIX } from '../../events/names.ts';
import { heartbeatSchema } from '../../events/schema.ts';
import { settingsOf } from '../config/lookup.ts';
import { describeIssues, messageOf } from '../errors.ts';
import { parseJson } from '../json.ts';
import { batchSchema } from './batch.ts';
import { saveHeartbeat, SILENT_AFTER_MS } from './heartbeats.ts';
import { HEARTBEAT_FUNCTION } from './names.ts';
import { servicesOf, type Services } from './services.ts';

const eventSchema = z.object({
  source: z.string().startsWith(SOURCE_PREFIX),
  time: z.string().transform(Date.parse).pipe(z.number()).optional(),
  detail: heartbeatSchema,
});

let services: Services | undefined;

/** Notes each forwarder's last heartbeat for `outboard status`, and counts it for the alarm on silence. */
export const handler = middy<unknown, SQSBatchResponse>().handler(async (event) => {
  const around = (services ??= servicesOf(HEARTBEAT_FUNCTION));
  const batchItemFailures: SQSBatchResponse['batchItemFailures'] = [];
  for (const { messageId, body } of batchSchema.parse(event).Records) {
    await note(around, body).catch((error: unknown) => {
      around.log.error('message left for redelivery', { messageId, error: messageOf(error) });
      batchItemFailures.push({ itemIdentifier: messageId });
    });
  }
  around.metrics.flush();
  return { batchItemFailures };
});

async function note({ config, table, queue, log, metrics }: Services, body: string): Promise<void> {
  const setAside = async (cause: string, reason: string): Promise<void> => {
    await queue.setAside(body, reason);
    log.warn('message set aside', { function: HEARTBEAT_FUNCTION, reason });
    metrics.count('outboard_messages_set_aside_total', { function: HEARTBEAT_FUNCTION, cause });
  };
  const { data: event, error } = eventSchema.safeParse(parseJson(body));
  if (!event) return setAside('malformed', describeIssues(error));
  const cluster = clusterOf(event);
  if (!settingsOf(config, cluster)) {
    return setAside(
      'unknown-cluster',
      `cluster ${JSON.stringify(cluster.slice(0, 80))} is not in outboard.yaml`,
    );
  }
  const at = Math.min(event.time ?? Infinity, Date.now());
  // A late or replayed heartbeat says nothing about now, and must not hide a newer one.
  if (Date.now() - at > SILENT_AFTER_MS) return;
  const ready = event.detail.ready ?? true;
  await saveHeartbeat(table, cluster, { at, ready });
  metrics.count('outboard_heartbeats_total', { cluster }, Number(ready));
}
