import pLimit from 'p-limit';
import { planes } from '../../functions/coder/common/plane.ts';
import { provisioner } from '../../functions/coder/provisioner/declaration.ts';
import { manifestsFor } from '../../functions/coder/provisioner/manifests.ts';
import { Admin } from '../../sandbox/control-plane/admin.ts';
import { deployments, roleBindings, roles, secrets, serviceAccounts } from '../../shared/kube/kinds.ts';
import { controllerReference } from '../../shared/kube/types.ts';
import { textOf } from '../support/world.ts';

const { kind, finalizer } = provisioner;

/** The calls that a new provisioner takes, in a pass's order, 16 objects at a time: no events, queue or logic. */
export function bareScript(connection) {
  const kube = new Admin(connection);
  const limit = pLimit(16);
  return ({ name, namespace }) => limit(() => provision(kube, name, namespace));
}

async function provision(kube, name, namespace) {
  const secretRef = { name: `${name}-provisioner-key`, key: 'key' };
  const object = await kube.get(kind, name, namespace);
  const [plane] = await Promise.all([
    kube.get(planes, 'coder', namespace),
    kube.get(secrets, secretRef.name, namespace),
  ]);
  const { token } = textOf(await kube.get(secrets, plane.status.operatorTokenSecretRef.name, namespace));
  const coder = (method, route, body, headers) =>
    kube.connection.json({
      method,
      path: `/api/v1/namespaces/${namespace}/services/http:coder:80/proxy/api/v2/${route}`,
      headers: headers ?? { 'coder-session-token': token },
      body,
    });

  await coder('GET', 'entitlements');
  const organization = await coder('GET', 'organizations/default');
  await kube.patch(kind, object, { metadata: { finalizers: [finalizer] } });
  const { key } = await coder('POST', `organizations/${organization.id}/provisionerkeys`, { name });
  const ownerReferences = [controllerReference(object)];
  await kube.create(secrets, {
    metadata: { name: secretRef.name, namespace, ownerReferences },
    stringData: { key },
  });
  const { id } = await coder('GET', 'provisionerkeys/self', undefined, {
    'coder-provisioner-daemon-key': key,
  });

  const manifests = manifestsFor(object, { url: plane.status.url, secretRef, keyChecksum: '0' });
  const apply = (child, { metadata, ...rest }) =>
    kube.apply(child, { metadata: { ...metadata, namespace, ownerReferences }, ...rest });
  await Promise.all([
    apply(serviceAccounts, manifests.serviceAccount),
    apply(roles, manifests.role).then(() => apply(roleBindings, manifests.roleBinding)),
  ]);
  await apply(deployments, manifests.deployment);
  await kube.patchStatus(kind, object, { phase: 'Pending', provisionerKeyID: id, secretRef });
}
