import { InputError } from '../../shared/util/errors.ts';
import { isJsonObject, type JsonObject } from '../../shared/util/json.ts';
import type { RoleExtras } from '../stack/roles.ts';
import type { FunctionEntry } from './types.ts';

const ONE_EACH = 'each function has a role of its own, with a name that clusters rely on';

/**
 * Serverless puts `provider.iam` on one role that all functions share, and ours do not use that role. So each part is
 * carried over to our roles, or refused.
 */
export function roleExtrasOf(
  provider: JsonObject,
  functions: Record<string, FunctionEntry | null>,
): RoleExtras {
  const refuse = (path: string, fix: string): never => {
    throw new InputError(`serverless.yml: ${path} is not supported, since ${ONE_EACH}; ${fix}`);
  };
  const role = (isJsonObject(provider.iam) ? provider.iam.role : undefined) ?? provider.role ?? {};
  const isReference = !isJsonObject(role) || Object.keys(role).some((key) => /^(Ref$|Fn::)/.test(key));
  if (isReference)
    return refuse('a role in provider.iam.role', 'list its statements under provider.iam.role.statements');
  const { statements, managedPolicies, permissionsBoundary, permissionBoundary, tags, ...rest } = role;
  for (const key of Object.keys(rest)) refuse(`provider.iam.role.${key}`, 'remove it');
  for (const [name, entry] of Object.entries(functions)) {
    const key = Object.keys(entry ?? {}).find((each) => /^(role$|iam)/.test(each));
    if (key) refuse(`functions.${name}.${key}`, "put its statements in the declaration's `iam`");
  }
  return {
    statements: statements ?? provider.iamRoleStatements,
    managedPolicies: managedPolicies ?? provider.iamManagedPolicies,
    permissionsBoundary: permissionsBoundary ?? permissionBoundary ?? provider.rolePermissionsBoundary,
    tags,
  } as RoleExtras;
}
