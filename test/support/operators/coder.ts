import { assert, vi } from 'vitest';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { standInLicense } from '../../../sandbox/stand-ins/coder/licenses.ts';
import { SANDBOX_NODE } from '../../../sandbox/stand-ins/kubelet.ts';
import { pods, secrets, services } from '../../../shared/kube/kinds.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { conditionsIn } from '../world.ts';

export const DATABASE_URL_FROM_SECRET = {
  name: 'CODER_PG_CONNECTION_URL',
  valueFrom: { secretKeyRef: { name: 'db', key: 'url' } },
};

/** What a user brings to a namespace: PostgreSQL behind Service `db`, its URL in Secret `db`, and Secret `licence`. */
export async function supplyDatabase(admin, images, namespace) {
  const login = { user: namespace, password: `db-password-of-${namespace}`, database: 'postgres' };
  const env = Object.entries({ USER: login.user, PASSWORD: login.password, DB: login.database }).map(
    ([name, value]) => ({
      name: `POSTGRES_${name}`,
      value,
    }),
  );
  const urlWith = (host = 'db', query = '', password = login.password) =>
    `postgres://${login.user}:${password}@${host}/${login.database}${query}`;
  const metadata = { name: 'db', namespace, labels: { app: 'db' } };
  const license = standInLicense();
  await images.postgres.provide(login);
  await Promise.all([
    admin.create(pods, {
      metadata,
      spec: { nodeName: SANDBOX_NODE, containers: [{ name: 'db', image: 'postgres', env }] },
    }),
    admin.apply(services, { metadata, spec: { selector: metadata.labels, ports: [{ port: 5432 }] } }),
    admin.apply(secrets, { metadata, stringData: { url: urlWith() } }),
    admin.apply(secrets, {
      metadata: { name: 'licence', namespace },
      stringData: { license: `${license}\n` },
    }),
  ]);
  return { login, license, urlWith, sql: (text, values) => images.postgres.query(login, text, values) };
}

/**
 * Runs passes over one object until its conditions are these, and returns it. `overrides` are those of
 * `world.pass`, except that `settings` is a cluster's section of outboard.yaml.
 */
export async function passUntil(world, operator, object, conditions, { settings = {}, ...overrides } = {}) {
  const { name, namespace } = object.metadata;
  const passAndRead = async () => {
    await world.pass(operator, object, { settings: clusterSettingsSchema.parse(settings), ...overrides });
    const live = await world.admin.get(operator.declaration.kind, name, namespace);
    assert.containsSubset(conditionsIn(live), conditions, JSON.stringify(live?.status));
    return live;
  };
  return vi.waitFor(passAndRead, { timeout: 60_000, interval: 100 });
}

/** As the Go operator leaves a child: made by an update under its own manager, and controlled by `owner`. */
export const createAsGo = (admin, kind, owner, manifest) =>
  admin.create(
    kind,
    {
      ...manifest,
      metadata: {
        ...manifest.metadata,
        namespace: owner.metadata.namespace,
        ownerReferences: [controllerReference(owner)],
      },
    },
    'go-manager',
  );
