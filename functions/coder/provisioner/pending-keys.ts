import { together, type LoosePassOf } from '../../../shared/index.ts';
import type { provisioner } from './declaration.ts';
import { revoke } from './revoke.ts';

/**
 * The Go operator lists in `status.pendingKeys` the keys that it made and has not revoked yet. Each is revoked by
 * its ID. One with no ID may be someone else's, so it is only reported.
 */
export async function revokePending(pass: LoosePassOf<typeof provisioner>): Promise<void> {
  const { pendingKeys, provisionerKeyID, provisionerKeyName } = pass.status.current;
  if (!pendingKeys) return;
  await together(
    pendingKeys.map(async ({ controlPlaneRefName, organizationName, organizationID, keyName, keyID }) => {
      const name = keyName.toLowerCase();
      if (keyID ? keyID === provisionerKeyID : name === provisionerKeyName) return;
      if (keyID) {
        const claim = { plane: controlPlaneRefName, organization: organizationName, organizationID, name };
        return revoke(pass, claim, { onlyID: keyID });
      }
      const message = `The Go operator may have left key ${name} in organization ${organizationName}; delete it in Coder if nothing uses it`;
      pass.event('Warning', 'KeyNotRevoked', message);
    }),
  );
  pass.status.set({ pendingKeys: undefined });
}
