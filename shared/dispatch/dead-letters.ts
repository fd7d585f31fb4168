import type { Platform } from './platform.ts';

export interface Rejection {
  cause: 'malformed' | 'unknown-cluster';
  reason: string;
}

export const unknownCluster = (cluster: string): Rejection => ({
  cause: 'unknown-cluster',
  reason: `cluster ${JSON.stringify(cluster.slice(0, 80))} is not in outboard.yaml`,
});

/** Moves a message that can never be handled to the function's dead-letter queue. */
export async function sendToDeadLetters(
  { queue, log, metrics }: Pick<Platform, 'queue' | 'log' | 'metrics'>,
  functionName: string,
  body: string,
  { cause, reason }: Rejection,
): Promise<void> {
  await queue.setAside(body, reason);
  log.warn('message set aside', { function: functionName, reason });
  metrics.count('outboard_messages_set_aside_total', { function: functionName, cause });
}
