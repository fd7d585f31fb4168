import { combine, MINUTE, SECOND, wait, type Outcome } from '../../../shared/index.ts';
import { InsufficientCapacityError, outcomeOfCall, QuotaExceededError } from '../cloud/errors.ts';
import { getNodeClass } from '../cloud/node-class.ts';
import { avoidOffering, markQuotaSpent, offeringKey } from '../cloud/shortages.ts';
import { recordRegistration } from '../nodepool/registrations.ts';
import { launchAnnotation, launchRecordOf, type LaunchRecord } from './launch-record.ts';
import { BOOT_POLL_MS, deleteClaim, NO_CAPACITY, poll, sinceMs, type Pass } from './steps.ts';

const REGISTRATION_TIMEOUT_MS = 15 * MINUTE;

/** For a launched claim that has no Node, or several: follows the cloud's operations, and gives up in the end. */
export async function awaitNode(pass: Pass): Promise<Outcome> {
  const { reason = 'NodeNotFound', message = '' } = pass.status.find('Registered') ?? {};
  const leftMs = sinceMs(pass, 'Registered') + REGISTRATION_TIMEOUT_MS - pass.now();
  if (leftMs <= 0) {
    await recordRegistration(pass, pass.object, 'RegistrationFailed');
    const general = "check the class's user data and the cloud controller manager";
    const fix = reason === 'NodeNotFound' ? general : message;
    return deleteClaim(pass, 'RegistrationTimeout', `no Node registered within 15 minutes; ${fix}`);
  }
  const again = wait(Math.min(BOOT_POLL_MS, leftMs), reason, message, Math.min(MINUTE, leftMs));
  const launch = launchRecordOf(pass.object);
  if (!launch || launch.actions?.length === 0) return again;
  try {
    // A build that takes minutes is asked about less often.
    const everyMs = Math.min(MINUTE, Math.max(10 * SECOND, (pass.now() - sinceMs(pass, 'Launched')) / 4));
    const build = await poll(pass, 'build', everyMs, () =>
      pass.cloud.pollLaunch(pass.status.current.providerID ?? '', launch.actions),
    );
    if (build?.state === 'failed') return await failLaunch(pass, launch, build.error);
    if (build?.state === 'done') await pass.annotate(launchAnnotation({ ...launch, actions: [] }));
    return again;
  } catch (error) {
    const outcome = outcomeOfCall(error, 'LaunchCheckFailed');
    return combine(outcome, wait(leftMs, reason, message));
  }
}

async function failLaunch(pass: Pass, { type, zone }: LaunchRecord, error: Error) {
  const message = `${pass.cloud.name} could not build ${type} in ${zone}: ${error.message}`;
  // The failure is recorded before the claim is deleted, or the next claim would order the same offering.
  if (error instanceof InsufficientCapacityError) {
    if (error instanceof QuotaExceededError) await markQuotaSpent(pass, error);
    else await avoidOffering(pass, offeringKey(type, zone));
    return deleteClaim(pass, NO_CAPACITY, message);
  }
  const nodeClass = await getNodeClass(pass, pass.cloud, pass.object.spec.nodeClassRef);
  if (nodeClass) await avoidOffering(pass, offeringKey(type, zone, nodeClass));
  await recordRegistration(pass, pass.object, 'LaunchFailed');
  return deleteClaim(pass, 'LaunchFailed', message);
}
