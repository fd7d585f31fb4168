import { HOUR, SECOND, stalled, wait, type Unfinished } from '../../../shared/index.ts';
import { parseDuration, timestamp } from '../../../shared/util/duration.ts';
import type { ClusterBindingStatus } from '../apis/schemas.ts';

const MAX_DRIFT_MS = 10 * SECOND;

/** Upstream's severity for each reason that is not an error. */
export const SEVERITY: Record<string, string> = {
  FirstHeartbeatPending: 'Info',
  HeartbeatIntervalMissing: 'Info',
  HeartbeatTimeDrift: 'Warning',
};

/** A wait while the konnector is healthy, else a stall. The consumer writes both fields, so they may hold anything. */
export function healthOf(
  { lastHeartbeatTime = '', heartbeatInterval = '' }: ClusterBindingStatus,
  nowMs: number,
): Unfinished {
  const beatAt = Date.parse(lastHeartbeatTime);
  if (Number.isNaN(beatAt)) return stalled('FirstHeartbeatPending', 'Waiting for first heartbeat');
  const intervalMs = parseDuration(heartbeatInterval) ?? 0;
  if (intervalMs <= 0)
    return stalled(
      'HeartbeatIntervalMissing',
      'Waiting for consumer cluster reporting its heartbeat interval',
    );

  const aheadMs = beatAt - nowMs;
  if (aheadMs > MAX_DRIFT_MS) {
    const message = "The last heartbeat is more than 10s in the future; check the consumer cluster's clock";
    return stalled('HeartbeatTimeDrift', message, Math.min(aheadMs, HOUR));
  }
  const leftMs = aheadMs + 2 * intervalMs;
  if (leftMs < 0) {
    const message = `Heartbeat timeout: expected heartbeat within ${heartbeatInterval}, but last one has been at ${timestamp(beatAt)}`;
    return stalled('HeartbeatTimeout', message);
  }
  return wait(Math.min(leftMs + SECOND, HOUR), 'AwaitingHeartbeat');
}
