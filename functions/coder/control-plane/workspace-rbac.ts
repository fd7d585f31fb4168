import {
  controls,
  hasStatus,
  isAddressable,
  isAllowedNamespace,
  kinds,
  MINUTE,
  SECOND,
  stalled,
  Stop,
  together,
  wait,
  type KubeObject,
  type LoosePassOf,
  type PassOf,
  type Resource,
} from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { h32 } from '../common/names.ts';
import { WORKSPACE_RULES, type controlPlane } from './declaration.ts';
import { accountOf, labelsOf } from './manifests.ts';
import type { Spec } from './schema.ts';

type Pass = PassOf<typeof controlPlane>;

export const RIGHTS_READY = 'WorkspaceRBACReady';
/** An owner reference cannot cross namespaces, so this names the owner of a Role or RoleBinding. */
const OWNER_UID = 'coder.com/workspace-rbac-owner-uid';

/** The Role and RoleBinding that each workspace namespace gets. */
export function rightsFor({ metadata: { name, namespace = '', uid }, spec }: Resource<Spec | undefined>) {
  const account = accountOf(name, spec);
  const named = (suffix: string): string => {
    const tail = `-${h32(`${namespace}\0${name}`)}${suffix}`;
    return account.slice(0, 253 - tail.length).replace(/^[.-]+|[.-]+$/g, '') + tail;
  };
  const labels = {
    ...labelsOf(name),
    'coder.com/control-plane': name,
    'coder.com/control-plane-namespace': namespace,
  };
  const annotations = { [OWNER_UID]: uid };
  const { pods, claims, deployments } = WORKSPACE_RULES;
  const { enableDeployments = true, extraRules = [] } = spec?.rbac ?? {};
  return {
    role: {
      metadata: { name: named('-workspace-perms'), labels, annotations },
      rules: [pods, claims, ...(enableDeployments ? [deployments] : []), ...extraRules],
    },
    binding: {
      metadata: { name: named(''), labels, annotations },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: named('-workspace-perms') },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace }],
    },
  };
}

/** An error in one namespace does not block the others, and leaves that namespace unchanged. */
export function settleWorkspaceRights(pass: Pass): Promise<void> {
  const { metadata, spec } = pass.object;
  const { workspacePerms = true, workspaceNamespaces = [] } = spec.rbac ?? {};
  const all = [metadata.namespace ?? '', ...workspaceNamespaces.map((each) => each.trim())];
  const wanted = workspacePerms ? [...new Set(all)] : [];
  const reasons = { ok: workspacePerms ? 'Applied' : 'Disabled', failed: 'ChildNotWritten' };
  return pass.status.step(RIGHTS_READY, reasons, async () => {
    await together([
      ...wanted.map((namespace) => grantIn(pass, namespace)),
      pruneWorkspaceRights(pass, wanted),
    ]);
  });
}

async function grantIn({ object, children, settings }: Pass, namespace: string): Promise<void> {
  const field = 'spec.rbac.workspaceNamespaces';
  if (!isAddressable(namespace))
    throw new Stop(stalled('InvalidSpec', `${field}: no namespace can be named ${namespace}`));
  if (!isAllowedNamespace(settings.coder.workspaceNamespaces, object.metadata.namespace ?? '', namespace)) {
    const fix = 'add it to coder.workspaceNamespaces in outboard.yaml';
    throw new Stop(stalled('NamespaceNotAllowed', `${field}: ${namespace} is not allowed; ${fix}`));
  }
  const { role, binding } = rightsFor(object);
  try {
    // The API server refuses a binding to a Role that it cannot find.
    await children.apply(kinds.roles, { ...role, metadata: { ...role.metadata, namespace } });
    await children.apply(kinds.roleBindings, { ...binding, metadata: { ...binding.metadata, namespace } });
  } catch (error) {
    if (hasStatus(error, 404) || (hasStatus(error, 403) && /being terminated/.test(error.message))) {
      const message = `${field}: namespace ${namespace} does not exist, or is being deleted`;
      throw new Stop(wait(SECOND, 'NamespaceMissing', message, 2 * MINUTE));
    }
    const lacking = hasStatus(error, 403) && /not currently held:\s*(.*)/s.exec(error.message)?.[1];
    if (!lacking) throw error;
    const fix = `remove them, or have the installer give Outboard these: ${lacking.replace(/\s+/g, ' ')}`;
    throw new Stop(
      stalled('EscalationRefused', `spec.rbac.extraRules grant permissions that Outboard lacks; ${fix}`),
    );
  }
}

/** Deletes our Roles and RoleBindings, except those of the present names in these namespaces. */
export async function pruneWorkspaceRights(
  { object, kube }: LoosePassOf<typeof controlPlane>,
  keptIn: readonly string[],
): Promise<void> {
  const { role, binding } = rightsFor(object);
  // A name that is too long for a label is refused before any child is made, so there is nothing to delete.
  if (object.metadata.name.length > 63) return;
  const labelSelector = Object.entries(role.metadata.labels)
    .map((pair) => pair.join('='))
    .join();
  const [liveRoles, liveBindings] = await together([
    kube.list(kinds.roles, { labelSelector }),
    kube.list(kinds.roleBindings, { labelSelector }),
  ]);

  const isSuperseded = (live: KubeObject, name: string, looksOurs: boolean): boolean => {
    const { namespace = '', annotations, deletionTimestamp } = live.metadata;
    const current = live.metadata.name === name;
    // Anyone can copy labels. After a restore from backup the UID differs, so ours are recognized by their content.
    const restored = current && looksOurs && namespace !== object.metadata.namespace;
    const ours = controls(object, live) || annotations?.[OWNER_UID] === object.metadata.uid || restored;
    return ours && !deletionTimestamp && !(current && keptIn.includes(namespace));
  };
  const bindsAsOurs = ({ roleRef, subjects }: (typeof liveBindings)[number]): boolean =>
    sameJson(roleRef, binding.roleRef) && sameJson(subjects, binding.subjects);
  await together([
    ...liveBindings
      .filter((each) => isSuperseded(each, binding.metadata.name, bindsAsOurs(each)))
      .map((each) => kube.delete(kinds.roleBindings, each)),
    ...liveRoles
      .filter((each) => isSuperseded(each, role.metadata.name, true))
      .map((each) => kube.delete(kinds.roles, each)),
  ]);
}
