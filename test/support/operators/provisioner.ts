import { provisionerOperator } from '../../../functions/coder/provisioner/reconciler.ts';
import { supplyControlPlane } from '../../../sandbox/fixtures/coder.ts';
import { secrets } from '../../../shared/kube/kinds.ts';
import { textOf } from '../world.ts';

export const { kind } = provisionerOperator.declaration;

/** A namespace with a stand-in Coder and one provisioner, and short ways to act on both. */
export async function provisionerCase(world, spec = {}, name = 'ci') {
  const { admin } = world;
  const namespace = await world.namespace();
  const { coder, token, plane } = await supplyControlPlane(world.sandbox, namespace);
  const planes = await admin.kindOf(plane);

  async function another(name, spec = {}) {
    const object = await admin.apply(kind, {
      metadata: { name, namespace },
      spec: { controlPlaneRef: { name: 'coder' }, ...spec },
    });
    const read = () => admin.get(kind, name, namespace);
    return {
      read,
      pass: (overrides) => world.pass(provisionerOperator, object, overrides),
      edit: (changes) => admin.patch(kind, object, { spec: changes }),
      remove: () => admin.delete(kind, object),
      async storedKey() {
        const ref = (await read()).status.secretRef;
        return textOf(await admin.get(secrets, ref.name, namespace))[ref.key];
      },
    };
  }

  return {
    ...(await another(name, spec)),
    namespace,
    coder,
    token,
    another,
    get: (childKind, childName) => admin.get(childKind, childName, namespace),
    coderWrites: () => coder.calls.filter(({ method }) => method !== 'GET'),
    editPlane: (changes) => admin.patch(planes, plane, { spec: changes }),
    setPlaneStatus: (status) => admin.patchStatus(planes, plane, status),
    removePlane: () => admin.delete(planes, plane),
  };
}
