import { isAllowedNamespace } from '../../../shared/config/allow-lists.ts';
import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { sameJson } from '../../../shared/json.ts';
import { roleBindings, roles } from '../../../shared/kube/kinds.ts';
import { hasStatus, isAddressable } from '../../../shared/kube/request.ts';
import { controls, type KubeObject } from '../../../shared/kube/types.ts';
import { stalled, wait } from '../../../shared/queue/outcome.ts';
import type { Resource } from '../../../shared/runtime/declaration.ts';
import type { LoosePassOf, PassOf } from '../../../shared/runtime/operator.ts';
import { Stop, together } from '../../../shared/runtime/stop.ts';
import { h32 } from '../names.ts';
import { WORKSPACE_RULES, type controlPlane } from './declaration.ts';
import { accountOf, labelsOf } from './manifests.ts';
import type { Spec } from './schema.ts';

type Pass = PassOf<typeof controlPlane>;

export const RIGHTS_READY = 'WorkspaceRBACReady';
/** An owner reference cannot cross namespaces, so this says whose a Role or RoleBinding is. */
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

/** Trouble in one namespace holds up no other, and leaves what is there as it is. */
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
    const cure = 'add it to coder.workspaceNamespaces in outboard.yaml';
    throw new Stop(stalled('NamespaceNotAllowed', `${field}: ${namespace} is not allowed; ${cure}`));
  }
  const { role, binding } = rightsFor(object);
  try {
    // The API server refuses a binding to a Role that it cannot find.
    await children.apply(roles, { ...role, metadata: { ...role.metadata, namespace } });
    await children.apply(roleBindings, { ...binding, metadata: { ...binding.metadata, namespace } });
  } catch (error) {
    if (hasStatus(error, 404) || (hasStatus(error, 403) && /being terminated/.test(error.message))) {
      const message = `${field}: namespace ${namespace} does not exist, or is being deleted`;
      throw new Stop(wait(SECOND, 'NamespaceMissing', message, 2 * MINUTE));
    }
    const lacking = hasStatus(error, 403) && /not currently held:\s*(.*)/s.exec(error.message)?.[1];
    if (!lacking) throw error;
    const cure = `remove them, or have the installer give Outboard these: ${lacking.replace(/\s+/g, ' ')}`;
    throw new Stop(
      stalled('EscalationRefused', `spec.rbac.extraRules grant rights that Outboard lacks; ${cure}`),
    );
  }
}

/** Deletes our Roles and RoleBindings, except those of the present names in these namespaces. */
export async function pruneWorkspaceRights(
  { object, kube }: LoosePassOf<typeof controlPlane>,
  keptIn: readonly string[],
): Promise<void> {
  const { role, binding } = rightsFor(object);
  // No Service, and so nothing else, is ever made for a name that is too long for a label.
  if (object.metadata.name.length > 63) return;
  const labelSelector = Object.entries(role.metadata.labels)
    .map((pair) => pair.join('='))
    .join();
  const [liveRoles, liveBindings] = await together([
    kube.list(roles, { labelSelector }),
    kube.list(roleBindings, { labelSelector }),
  ]);

  const isSuperseded = (live: KubeObject, name: string, looksOurs: boolean): boolean => {
    const { namespace = '', annotations, deletionTimestamp } = live.metadata;
    const current = live.metadata.name === name;
    // Anyone can copy labels. After a restore from backup the UID differs, and only the shape tells.
    const restored = current && looksOurs && namespace !== object.metadata.namespace;
    const ours = controls(object, live) || annotations?.[OWNER_UID] === object.metadata.uid || restored;
    return ours && !deletionTimestamp && !(current && keptIn.includes(namespace));
  };
  const bindsAsOurs = ({ roleRef, subjects }: (typeof liveBindings)[number]): boolean =>
    sameJson(roleRef, binding.roleRef) && sameJson(subjects, binding.subjects);
  await together([
    ...liveBindings
      .filter((each) => isSuperseded(each, binding.metadata.name, bindsAsOurs(each)))
      .map((each) => kube.delete(roleBindings, each)),
    ...liveRoles
      .filter((each) => isSuperseded(each, role.metadata.name, true))
      .map((each) => kube.delete(roles, each)),
  ]);
}
