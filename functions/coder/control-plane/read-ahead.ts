import { kinds, together, type Context, type PassOf } from '../../../shared/index.ts';
import { CoderClient } from '../api/client.ts';
import { getEntitlements } from '../api/entitlements.ts';
import { routeToPlane } from '../api/plane-client.ts';
import { readEntry } from '../common/entries.ts';
import { entryRef, tokenRefOf } from '../common/secret-refs.ts';
import { tryToken } from './access.ts';
import { ContainerView } from './container.ts';
import { readDatabaseUrl } from './database.ts';
import type { controlPlane } from './declaration.ts';
import { listLicenses } from './license.ts';
import { accountOf, type ControlPlane } from './manifests.ts';
import { rightsFor } from './workspace-rbac.ts';

/** Starts what a pass over a control plane is about to read. */
export function readPlaneAhead({ object, readAhead }: PassOf<typeof controlPlane>): void {
  readAhead((early) =>
    together([
      readChildren(early, object),
      !object.spec.operatorAccess?.disabled && readDatabaseUrl(early, new ContainerView(early, object)),
      !object.spec.operatorAccess?.disabled && askCoder(early, object),
    ]),
  );
}

function readChildren({ kube }: Context, plane: ControlPlane): Promise<unknown> {
  const { metadata, spec, status } = plane;
  const { name, namespace } = metadata;
  const bindingsIn =
    status?.conditions && spec.rbac?.workspacePerms !== false
      ? [namespace, ...(spec.rbac?.workspaceNamespaces ?? [])]
      : [];
  const binding = rightsFor(plane).binding.metadata.name;
  return together([
    !spec.serviceAccount?.disableCreate && kube.get(kinds.serviceAccounts, accountOf(name, spec), namespace),
    kube.list(kinds.serviceAccounts, { namespace, metadataOnly: true }),
    status && kube.get(kinds.services, name, namespace),
    ...bindingsIn.map((each) => kube.get(kinds.roleBindings, binding, each?.trim())),
  ]);
}

/** Coder is asked only if it has a ready pod, and only with a token that an earlier pass has offered. */
async function askCoder(early: Context, plane: ControlPlane): Promise<unknown> {
  const { metadata, spec, status } = plane;
  const { name, namespace } = metadata;
  const ref = tokenRefOf(name, spec);
  const isOffered = status?.operatorAccessReady && status.operatorTokenSecretRef?.name === ref.name;
  const [{ value: token }, deployment, route, license] = await together([
    readEntry(early, namespace, ref),
    early.kube.get(kinds.deployments, name, namespace),
    routeToPlane(early, plane),
    isOffered &&
      spec.licenseSecretRef &&
      readEntry(early, namespace, entryRef(spec.licenseSecretRef, 'license')),
  ]);
  if (!isOffered || !token || !deployment?.status?.readyReplicas) return undefined;
  const coder = new CoderClient(early, route, token);
  return together([tryToken(coder), license && license.value && listLicenses(coder), getEntitlements(coder)]);
}
