import * as z from 'zod';
import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { combine, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import { Hetzner } from '../api/client.ts';
import { meaningOf, outcomeOfCall } from '../api/errors.ts';
import { action } from '../api/schemas.ts';
import { markSoldOut } from '../catalogue.ts';
import { recordRegistration } from '../node-pool/registrations.ts';
import { getServer, serverIdOf } from '../servers.ts';
import { launchAnnotation, launchRecordOf, type LaunchRecord } from './launch-record.ts';
import { BOOT_POLL_MS, NO_CAPACITY, poll, retire, sinceMs, type Pass } from './steps.ts';

const REGISTRATION_TIMEOUT_MS = 15 * MINUTE;

type Build = { state: 'running' | 'done' } | { state: 'failed'; code: string; message: string };

/** For a launched claim that has no Node, or several: follows Hetzner's actions, and gives up in the end. */
export async function awaitNode(pass: Pass): Promise<Outcome> {
  const { reason = 'NodeNotFound', message = '' } = pass.status.find('Registered') ?? {};
  const leftMs = sinceMs(pass, 'Registered') + REGISTRATION_TIMEOUT_MS - pass.now();
  if (leftMs <= 0) {
    await recordRegistration(pass, pass.object, 'RegistrationFailed');
    const cure = "check the class's user data and the cloud controller manager";
    return retire(pass, 'RegistrationTimeout', `no Node registered within 15 minutes; ${cure}`);
  }
  const again = wait(Math.min(BOOT_POLL_MS, leftMs), reason, message, Math.min(MINUTE, leftMs));
  const launch = launchRecordOf(pass.object);
  if (!launch || launch.actions?.length === 0) return again;
  try {
    // A build that takes minutes is asked about less often.
    const everyMs = Math.min(MINUTE, Math.max(10 * SECOND, (pass.now() - sinceMs(pass, 'Launched')) / 4));
    const build = await poll(pass, 'build', everyMs, () => buildOf(pass, launch));
    if (build?.state === 'failed') return await abandon(pass, launch, build);
    if (build?.state === 'done') await pass.annotate(launchAnnotation({ ...launch, actions: [] }));
    return again;
  } catch (error) {
    const outcome = outcomeOfCall(error, 'LaunchCheckFailed');
    return combine(outcome, wait(leftMs, reason, message));
  }
}

async function buildOf(pass: Pass, { actions: ids }: LaunchRecord): Promise<Build> {
  const hetzner = new Hetzner(pass, 'urgent');
  if (!ids) {
    // The reply that named the actions was lost, so the server has to speak for them.
    const server = await getServer(hetzner, serverIdOf(pass.status.current.providerID ?? ''));
    if (!server) return { state: 'failed', code: 'not_found', message: 'the server no longer exists' };
    return { state: server.status === 'running' ? 'done' : 'running' };
  }
  const request = { path: '/actions', query: { id: ids }, words: "read the server's actions" };
  const { actions } = await hetzner.request(request, z.object({ actions: z.array(action) }));
  const failed = actions.find(({ status }) => status === 'error');
  if (failed) return { state: 'failed', code: 'action_failed', message: 'no reason given', ...failed.error };
  return { state: actions.some(({ status }) => status === 'running') ? 'running' : 'done' };
}

async function abandon(pass: Pass, { type, zone }: LaunchRecord, error: { code: string; message: string }) {
  const message = `Hetzner could not build ${type} in ${zone}: ${error.code}: ${error.message}`;
  const meaning = meaningOf(error);
  if (meaning === 'no-capacity' || meaning === 'quota') {
    // Before the claim goes, or its successor would ask for the same.
    await markSoldOut(pass, type, zone, meaning === 'quota' ? message : undefined);
    return retire(pass, NO_CAPACITY, message);
  }
  await recordRegistration(pass, pass.object, 'LaunchFailed');
  return retire(pass, 'LaunchFailed', message);
}
