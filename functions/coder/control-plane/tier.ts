import { SECOND, Stop, wait, type PassOf } from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { coderSaid, type CoderClient } from '../api/client.ts';
import {
  ENTITLEMENTS_FRESH_MS,
  getEntitlements,
  isEntitled,
  type Entitlements,
} from '../api/entitlements.ts';
import type { controlPlane } from './declaration.ts';

export const ENTITLEMENTS_KNOWN = 'EntitlementsKnown';

export function tierOf({ features, has_license, trial }: Entitlements): string {
  if (!has_license) return 'none';
  if (trial) return 'trial';
  const premium = [features.custom_roles, features.multiple_organizations].some((each) =>
    isEntitled(each?.entitlement),
  );
  return premium ? 'premium' : 'enterprise';
}

/** A failure keeps the old values. Success sets no timer: the entitlement sweep brings the next check. */
export async function checkEntitlements(
  pass: PassOf<typeof controlPlane>,
  coder: CoderClient | undefined,
): Promise<void> {
  const { status } = pass;
  if (!coder) return status.drop(ENTITLEMENTS_KNOWN);
  let entitlements: Entitlements;
  try {
    entitlements = await getEntitlements(coder);
  } catch (error) {
    if (coderSaid(error, 404))
      return status.condition(
        ENTITLEMENTS_KNOWN,
        false,
        'NotSupported',
        'this build of Coder has no enterprise features',
      );
    const outcome = wait(SECOND / 2, 'EntitlementsQueryFailed', messageOf(error), 30 * SECOND);
    status.condition(ENTITLEMENTS_KNOWN, false, outcome.reason, outcome.message);
    throw new Stop(outcome);
  }

  const licenseTier = tierOf(entitlements);
  const reported = entitlements.features.external_provisioner_daemons?.entitlement;
  const daemons = isEntitled(reported) || reported === 'not_entitled' ? reported : 'unknown';
  const [before, now] = [status.current, pass.now()];
  const ageMs = now - Date.parse(before.entitlementsLastChecked ?? '');
  const fresh = ageMs >= 0 && ageMs < ENTITLEMENTS_FRESH_MS;
  const same = before.licenseTier === licenseTier && before.externalProvisionerDaemonsEntitlement === daemons;
  if (!fresh || !same)
    status.set({
      licenseTier,
      externalProvisionerDaemonsEntitlement: daemons,
      entitlementsLastChecked: timestamp(now),
    });
  status.condition(ENTITLEMENTS_KNOWN, true, 'Checked');
}
