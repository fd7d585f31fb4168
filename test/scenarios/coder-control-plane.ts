import { controlPlaneOperator as operator } from '../../functions/coder/control-plane/reconciler.ts';
import { StandInImages } from '../../sandbox/fixtures/coder-images.ts';
import { migrate, roleOf } from '../../sandbox/fixtures/coder-tables.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { ingresses, namespaces, roleBindings, roles, secrets } from '../../shared/kube/kinds.ts';
import { DATABASE_URL_FROM_SECRET, supplyDatabase } from '../support/operators/coder.ts';
import { conditionsIn, textOf } from '../support/world.ts';

const { kind } = operator.declaration;

const COUNT_WRITES = `CREATE SEQUENCE writes;
  CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM nextval(''writes''); RETURN NULL; END';
  ${['users', 'organization_members', 'api_keys']
    .map(
      (table) =>
        `CREATE TRIGGER counted AFTER INSERT OR UPDATE OR DELETE ON ${table} EXECUTE FUNCTION count_write()`,
    )
    .join(';')}`;

export const scenario: Scenario = {
  operator,
  async start(sandbox) {
    const images = await StandInImages.start(sandbox);
    return {
      settings: { coder: { workspaceNamespaces: ['{namespace}-work'] } },
      prepare: (namespace) => prepare(sandbox, images, namespace),
    };
  },
};

async function prepare({ admin }, images, namespace) {
  const work = `${namespace}-work`;
  await admin.apply(namespaces, { metadata: { name: work } });
  const { login, license, sql } = await supplyDatabase(admin, images, namespace);
  await migrate(images.postgres, login);
  await sql(COUNT_WRITES);
  const coder = await images.coderOf(namespace, 'main');
  const metadata = { name: 'main', namespace };
  const spec = {
    extraEnv: [DATABASE_URL_FROM_SECRET],
    licenseSecretRef: { name: 'licence' },
    rbac: { workspaceNamespaces: [work] },
  };
  const read = () => admin.get(kind, 'main', namespace);
  const namesOf = async (listed, where) =>
    (await admin.list(listed, { namespace: where })).map((each) => each.metadata.name);
  const storedTokens = async () =>
    (await admin.list(secrets, { namespace })).flatMap((each) => textOf(each).token ?? []);

  return {
    manifests: [{ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec }],
    change: () =>
      admin.patch(
        kind,
        { metadata },
        {
          spec: {
            operatorAccess: { generatedTokenSecretName: 'moved' },
            expose: { ingress: { host: 'coder.example.org' } },
          },
        },
      ),
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object;
      return (
        object.status?.observedGeneration === object.metadata.generation &&
        conditionsIn(object).Ready === 'True/Ready'
      );
    },
    async state() {
      const outside = {
        users: await sql('SELECT username, rbac_roles FROM users'),
        tokens: (await sql('SELECT FROM api_keys')).length,
        licenses: coder.licenses.all.length,
        foreignRights: [(await namesOf(roles, work)).length, (await namesOf(roleBindings, work)).length],
      };
      const object = await read();
      if (!object) return outside;
      const { operatorTokenSecretRef, licenseTier, licenseLastAppliedHash } = object.status;
      return {
        ...outside,
        conditions: conditionsIn(object),
        finalizers: object.metadata.finalizers,
        status: [operatorTokenSecretRef, licenseTier, !!licenseLastAppliedHash],
        secrets: await namesOf(secrets, namespace),
        ingresses: await namesOf(ingresses, namespace),
        storedTokens: await Promise.all(
          (await storedTokens()).map((token) => roleOf(images.postgres, login, token)),
        ),
      };
    },
    async outsideWrites() {
      const [{ count }] = await sql('SELECT (last_value - 1 + is_called::int)::int AS count FROM writes');
      return count + coder.calls.filter(({ method }) => method !== 'GET').length;
    },
    secrets: async () => [
      login.password,
      license,
      ...(await storedTokens()),
      ...coder.calls.flatMap(({ headers }) => headers['coder-session-token'] ?? []),
    ],
  };
}
