import { qualifiedName, type GroupResource } from '../apis/fields.ts';

const CLAIMABLE = ['configmaps', 'secrets', 'serviceaccounts'];

export const isClaimable = ({ group, resource }: GroupResource): boolean =>
  !group && CLAIMABLE.includes(resource);

export function forbiddenClaim(claims: readonly GroupResource[] = []) {
  const claim = claims.find((each) => !isClaimable(each));
  return (
    claim && {
      reason: 'InvalidPermissionClaim',
      message: `Resource ${qualifiedName(claim)} is not a valid claimable API; only ${CLAIMABLE.join(', ')} can be claimed`,
    }
  );
}
