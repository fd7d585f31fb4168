import { settingsOf } from '../../../config/lookup.ts';
import type { Middleware } from '../../../dispatch/middleware.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import { ROUND_TRIP } from '../../../dispatch/round-trip.ts';
import { ignoreNotFound } from '../../../kube/conflict.ts';
import { configMaps } from '../../../kube/kinds.ts';
import { hasStatus, objectPath, PATCH_TYPES } from '../../../kube/request.ts';
import { pinHold } from '../../../safety/pin.ts';
import { SECOND } from '../../../util/duration.ts';
import { messageOf } from '../../../util/errors.ts';
import type { Deployment } from '../stage/deployment.ts';
import {
  roundTripRequestSchema,
  type RoundTripReply,
  type RoundTripRequest,
} from '../stage/round-trip-format.ts';
import { deployedPins } from '../stage/safety.ts';

const TIMEOUT_MS = 15 * SECOND;

/** Creates and deletes the ConfigMap of `outboard doctor --round-trip`. */
export const answerRoundTrips = (platform: Platform, deployment: Deployment): Middleware => ({
  async before({ event }): Promise<RoundTripReply | undefined> {
    const request = roundTripRequestSchema.safeParse(event).data?.roundTrip;
    if (!request) return undefined;
    return write(platform, deployment, request).catch((error: unknown) => ({
      problem: messageOf(error) + (hasStatus(error, 403) ? '; upgrade the chart, which grants this' : ''),
    }));
  },
});

async function write(
  platform: Platform,
  deployment: Deployment,
  { cluster, step }: RoundTripRequest['roundTrip'],
): Promise<RoundTripReply> {
  const settings = settingsOf(platform.config, cluster);
  if (!settings) return { problem: 'the function does not know this cluster' };
  const connection = platform.connect(cluster);
  const wrong = await pinHold(connection, { ...settings, cluster }, deployedPins(deployment));
  if (wrong) return { problem: wrong.message };

  const path = objectPath(configMaps, ROUND_TRIP);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const at = platform.now();
  if (step === 'delete') {
    await connection.json({ method: 'DELETE', path }, signal).catch(ignoreNotFound);
    return { at };
  }
  // The time makes this a change even if an interrupted run has left the ConfigMap behind.
  const { apiVersion, kind } = configMaps;
  const body = { apiVersion, kind, metadata: ROUND_TRIP, data: { at: String(at) } };
  const query = { fieldManager: 'outboard', force: 'true' };
  await connection.json(
    { method: 'PATCH', path, query, headers: { 'content-type': PATCH_TYPES.apply }, body },
    signal,
  );
  return { at };
}
