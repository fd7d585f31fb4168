import type { ClusterStatus } from '../../shared/inspect/views.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { leases } from '../../shared/kube/kinds.ts';
import { hasStatus, objectPath } from '../../shared/kube/request.ts';
import type { DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { MINUTE, timestamp } from '../../shared/util/duration.ts';
import { leaseNameOf } from '../local/driving.ts';

/** Whether the `outboard run` that drives a cluster still renews its Lease. A cluster cannot tell that of a stage. */
export async function livenessOf(
  connection: Connection,
  driver: DriverIdentity | undefined,
): Promise<Pick<ClusterStatus, 'forwarder' | 'lastHeartbeat'>> {
  if (!driver || driver.type === 'none') return { forwarder: 'never heard' };
  if (driver.type !== 'run') return {};
  const path = objectPath(leases, {
    namespace: driver.namespace ?? 'kube-system',
    name: leaseNameOf(driver),
  });
  try {
    const { spec } = await connection.json<NonNullable<typeof leases.shape>>({ method: 'GET', path });
    const at = Date.parse(spec?.renewTime ?? '') || 0;
    // A minute allows for a workstation's clock.
    const isLive = !!spec?.holderIdentity && Date.now() - at < MINUTE;
    return { forwarder: isLive ? 'live' : 'silent', lastHeartbeat: at ? timestamp(at) : undefined };
  } catch (error) {
    if (hasStatus(error, 403)) return {};
    if (hasStatus(error, 404)) return { forwarder: 'silent' };
    throw error;
  }
}
