import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { operators } from '../../../functions/coder/operators.ts';
import { configMaps, deployments, secrets } from '../../../shared/kube/kinds.ts';
import { textOf } from '../world.ts';
import { passUntil, supplyDatabase } from './coder.ts';

const [planeOperator, provisionerOperator, proxyOperator] = operators;

/** A name that the sandbox's own certificate covers. */
export const CERTIFIED_NAME = 'kubernetes.default.svc';

/**
 * A namespace with a database, a licence, a certificate in Secret `tls` and its authority in ConfigMap `ca`, and
 * short ways to add objects of the three kinds and to act on them.
 */
export async function installation(world, images) {
  const { admin, sandbox } = world;
  const namespace = await world.namespace();
  const put = (name, stringData) => admin.apply(secrets, { metadata: { name, namespace }, stringData });
  const [cert, key] = ['crt', 'key'].map((end) =>
    readFileSync(join(sandbox.folder, `apiserver.${end}`), 'utf8'),
  );
  const putBundle = (bundle) =>
    admin.apply(configMaps, { metadata: { name: 'ca', namespace }, data: { pem: bundle } });
  const [database] = await Promise.all([
    supplyDatabase(admin, images, namespace),
    put('tls', { 'tls.crt': cert, 'tls.key': key }),
    putBundle(cert),
  ]);

  const handle = (operator, object) => ({
    object,
    read: () => admin.get(operator.declaration.kind, object.metadata.name, namespace),
    edit: (spec) => admin.patch(operator.declaration.kind, object, { spec }),
    setStatus: (status) => admin.patchStatus(operator.declaration.kind, object, status),
    remove: () => admin.delete(operator.declaration.kind, object),
    pass: (overrides) => world.pass(operator, object, overrides),
    until: (conditions, overrides) => passUntil(world, operator, object, conditions, overrides),
  });
  const adder = (operator, defaults) => async (name, spec) =>
    handle(
      operator,
      await admin.create(operator.declaration.kind, {
        metadata: { name, namespace },
        spec: { ...defaults, ...spec },
      }),
    );

  return {
    ...database,
    namespace,
    cert,
    put,
    putBundle,
    coder: await images.coderOf(namespace, 'main'),
    get: (kind, name) => admin.get(kind, name, namespace),
    text: async (name) => textOf(await admin.get(secrets, name, namespace)),
    async variablesOf(deployment) {
      const { env } = (await admin.get(deployments, deployment, namespace)).spec.template.spec.containers[0];
      return Object.fromEntries(env.map(({ name, value }) => [name, value]));
    },
    addPlane: adder(planeOperator, {
      database: { connectionSecretRef: { name: 'db', key: 'url' } },
      licenseSecretRef: { name: 'licence' },
    }),
    addProvisioner: adder(provisionerOperator, { controlPlaneRef: { name: 'main' }, replicas: 0 }),
    addProxy: (name, bootstrap, spec) =>
      adder(proxyOperator, { replicas: 0 })(name, {
        ...spec,
        bootstrap: {
          coderURL: 'http://main',
          credentialsSecretRef: { name: 'main-operator-token' },
          ...bootstrap,
        },
      }),
  };
}
