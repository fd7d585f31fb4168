/**
 * An owner may manage every organization without being a member, and Coder refuses to delete an organization that
 * has a second member. So the user joins only the default one, which can never be deleted, and which the `coder`
 * command needs in order to work with the token. In all of these, `member` is a row of `organization_members`.
 */
export const DEFAULT_ORGANIZATION = 'SELECT id FROM organizations WHERE is_default AND NOT deleted';

/**
 * Whether we or the Go operator made the membership, and nothing depends on it. Another tool may have made
 * workspaces with the token, and they stop working if their owner leaves.
 */
const MAY_LEAVE = `member.roles = '{organization-admin}' AND NOT EXISTS (
  SELECT FROM workspaces
  WHERE owner_id = member.user_id AND organization_id = member.organization_id AND NOT deleted)`;

const IN_USE = `member.organization_id IN (${DEFAULT_ORGANIZATION})
  AND EXISTS (SELECT FROM api_keys WHERE user_id = member.user_id AND expires_at > now())`;

/** The default organization is left too, once the user has no token. */
export const NEEDLESS = `${MAY_LEAVE} AND NOT (${IN_USE})`;
