import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import * as z from 'zod';
import { crdOf, crdsOf } from '../../../infra/manifests/crds.ts';
import { bindingsOf, clusterRolesOf, rulesOf } from '../../../infra/manifests/rbac.ts';
import { readWatchers, watcherData } from '../../../infra/manifests/watchers.ts';
import { checkCredentials, checkOperators } from '../../../infra/project/check.ts';
import { roleExtrasOf } from '../../../infra/serverless/provider-iam.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { stackOf } from '../../../infra/stack/stack.ts';
import { parseConfig } from '../../../shared/config/load.ts';
import { referenceFor, settingsFor } from '../../../shared/controller/own-settings.ts';
import { watchesOf } from '../../../shared/dispatch/watches.ts';
import {
  declareController,
  declareKind,
  defineOperator,
  fields,
  KubeError,
  kinds,
  namespacedKind,
  watch,
} from '../../../shared/index.ts';
import { withOperators } from '../../../shared/operator/assemble.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';

const folder = mkdtempSync(join(tmpdir(), 'outboard-declaring-'));
afterAll(() => rmSync(folder, { recursive: true }));
const file = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));

const declare = (more = {}) =>
  declareKind({
    name: 'thing',
    family: 'mine',
    description: 'A thing.',
    kind: namespacedKind('example.com/v1', 'Thing'),
    spec: z.object({}),
    ...more,
  });
const assemble = (...all) =>
  withOperators(
    [],
    all.map((more) => defineOperator(declare(more), { reconcile: async () => {} })),
  );
const schemaOf = (field) =>
  crdOf(declare({ spec: z.object({ field }) })).spec.versions[0].schema.openAPIV3Schema.properties.spec
    .properties.field;

describe('a generated CRD', () => {
  const tree = z.object({
    get below() {
      return z.array(tree);
    },
  });

  it.each([
    [z.union([z.boolean(), z.string()]), 'a union of boolean or string'],
    [
      z.discriminatedUnion('is', [z.object({ is: z.literal('a') }), z.object({ is: z.literal('b') })]),
      'a union of objects',
    ],
    [z.array(z.string().or(z.array(z.string()))), 'a union of array or string'],
    [z.tuple([z.string(), z.int()]), 'a tuple'],
    [z.date().optional(), 'a Date'],
    [z.set(z.string()), 'a Set'],
    [tree, 'a schema that contains itself'],
    [z.object({ a: z.string() }).catchall(z.int()), 'named fields beside typed other ones'],
    [z.object({ a: z.string() }).and(z.object({ b: z.string() })), 'an intersection'],
    [z.string().regex(/^(?!no)/), 'a pattern with lookaround'],
  ])('refuses, with its path, what it cannot express (%#)', (field, problem) => {
    expect(() => schemaOf(field)).toThrow(
      new RegExp(`^Thing: spec.field\\S*: a CRD cannot express ${problem}`),
    );
  });

  it.each([
    [fields.intOrString, { 'x-kubernetes-int-or-string': true }],
    [z.union([z.literal('a'), z.enum(['b', 'c'])]), { type: 'string', enum: ['a', 'b', 'c'] }],
    [z.string().or(z.null()), { type: 'string', nullable: true }],
    [z.string().regex(/^a$/i), { pattern: '(?i)^a$' }],
    [
      z.object({ a: z.int() }).meta({ id: 'Named' }).describe('Shared.'),
      { type: 'object', description: 'Shared.' },
    ],
  ])('expresses the rest (%#)', (field, expected) => {
    expect(schemaOf(field)).toMatchObject(expected);
  });

  it('has Ready and Age columns, once each', () => {
    const columnsOf = (more) =>
      crdOf(declare(more)).spec.versions[0].additionalPrinterColumns.map(({ name }) => name);

    expect(columnsOf()).toEqual(['Ready', 'Age']);
    expect(columnsOf({ columns: [{ name: 'Ready', type: 'string', jsonPath: '.status.ok' }] })).toEqual([
      'Ready',
      'Age',
    ]);
    expect(columnsOf({ status: z.object({}) })).toEqual(['Age']);
  });

  it.each([kinds.namespaces, kinds.ingresses, kinds.deployments])('is not made for $kind', (kind) => {
    expect(crdsOf([declare({ kind })])).toEqual([]);
    expect(rulesOf(declare({ kind })).flatMap(({ resources }) => resources)).not.toContain(
      `${kind.plural}/status`,
    );
  });
});

describe('settings, credentials and IAM statements', () => {
  const mine = {
    settings: z
      .object({ zone: z.string().default('a') })
      .refine(({ zone }) => zone !== 'no', 'not that zone'),
    credentials: { apiToken: 'the API token' },
    iam: [{ Action: 'route53:ListHostedZones', Resource: '*' }],
  };
  const descriptors = assemble(mine, {
    name: 'other',
    family: 'other',
    settings: z.object({ n: z.int().default(1) }),
  });
  const parse = (section) =>
    parseConfig(`clusters:\n  eu:\n    kubeconfig: { ssm: /k }\n    mine: ${section}`, 'f.yaml', descriptors);
  const config = parse('{ apiToken: { ssm: /mine/token } }');
  const [declaration] = descriptors[0].declarations;
  const rolesOf = (extras) =>
    stackOf(namesOf('dev', 'us-east-1'), config, deployedFunctions(config, descriptors), extras).Resources;

  it("reach the operator's own role, and no other", () => {
    const holders = (text) =>
      Object.entries(rolesOf())
        .filter(([, each]) => JSON.stringify(each).includes(text))
        .map(([id]) => id);

    expect([holders('route53:'), holders('parameter/mine/token')]).toEqual([['ThingRole'], ['ThingRole']]);
  });

  it('are all that its passes see', () => {
    const settings = config.clusters.eu;

    expect(settingsFor(declaration, settings)).toMatchObject({ mine: { zone: 'a' } });
    expect(settingsFor(declaration, settings)).not.toHaveProperty('other');
    expect(referenceFor(declaration, settings, 'apiToken')).toEqual({ ssm: '/mine/token' });
    expect(() => referenceFor(declaration, settings, { ssm: '/k' })).toThrow(
      'is not in the settings of mine',
    );
    expect(() => referenceFor(declaration, settings, 'key')).toThrow(
      "add `credentials: { key: 'what it is' }`",
    );
    expect(() => referenceFor(declaration, parse('{}').clusters.eu, 'apiToken')).toThrow(
      /set mine.apiToken .* MINE_API_TOKEN/,
    );
  });

  it.each([
    ['{ token: { ssm: /x } }', 'f.yaml:4: clusters.eu.mine: "token" is not declared'],
    ['{ apiToken: hunter2 }', 'must be a reference, not a value'],
    ['{ zone: "no" }', 'not that zone'],
  ])('refuse the section %s', (section, problem) => {
    expect(() => parse(section)).toThrow(problem);
  });

  it('honour provider.iam', () => {
    const role = {
      statements: [{ Effect: 'Allow', Action: 'sns:Publish', Resource: '*' }],
      managedPolicies: ['arn:m'],
      permissionsBoundary: 'arn:b',
    };
    const { ThingRole, HeartbeatRole } = rolesOf(roleExtrasOf({ iam: { role } }, {}));

    expect(ThingRole.Properties).toMatchObject({
      ManagedPolicyArns: ['arn:m'],
      PermissionsBoundary: 'arn:b',
    });
    expect(ThingRole.Properties.Policies[0].PolicyDocument.Statement).toContainEqual(role.statements[0]);
    expect(JSON.stringify(HeartbeatRole)).toMatch(/^(?!.*sns:Publish).*arn:b/);
    expect(roleExtrasOf({ iamRoleStatements: role.statements }, {}).statements).toEqual(role.statements);
  });

  it.each([
    [{ iam: { role: 'arn:aws:iam::1:role/shared' } }, {}, 'a role in provider.iam.role'],
    [{ iam: { role: { 'Fn::GetAtt': ['R', 'Arn'] } } }, {}, 'a role in provider.iam.role'],
    [{ iam: { role: { name: 'shared' } } }, {}, 'provider.iam.role.name'],
    [{}, { thing: { iamRoleStatements: [] } }, 'functions.thing.iamRoleStatements'],
  ])('refuse the parts of it that cannot be honoured (%#)', (provider, functions, named) => {
    expect(() => roleExtrasOf(provider, functions)).toThrow(`${named} is not supported`);
  });

  it.each([
    ["wrapHttp(pass, url, { credential: 'tokn' });", 'the credential tokn is not declared'],
    ["io.credential(\n  { ssm: '/typed/in' });", 'the credential { ssm: /typed/in } is not declared'],
  ])('are looked for in the source: %s', (source, problem) => {
    expect(() => checkCredentials([file('a.ts', source)], descriptors)).toThrow(problem);
    expect(() =>
      checkCredentials([file('b.ts', "// credential('old')\nio.credential('apiToken');")], descriptors),
    ).not.toThrow();
  });
});

it.each([
  [
    [{}, { family: 'other' }],
    'two functions are named "thing": one for Thing in mine, and one for Thing in other',
  ],
  [[{ name: 'heartbeat' }], 'would have one name on AWS'],
  [[{ name: 'a-1' }, { name: 'a1' }], '"a-1" and "a1" would have one name on AWS'],
  [[{ name: 'my thing' }], 'cannot name a function'],
])('refuses a bad function name (%#)', (all, problem) => {
  expect(() => checkOperators(assemble(...all))).toThrow(problem);
});

it('gives the stock forwarder the same watches as the code does, less the views that are functions', () => {
  const declaration = declareController({
    name: 'c',
    family: 'mine',
    description: '',
    kind: kinds.ingresses,
    labelSelector: 'dns',
    fields: ['spec.rules'],
    children: [watch(kinds.services, { view: () => 1 })],
  });
  const stored = file('watches.json', JSON.stringify({ version: 1, functions: [watcherData(declaration)] }));
  const [own, child] = watchesOf(readWatchers(stored));
  const ingress = (rules, status) => own.interests[0].view({ metadata: {}, spec: { rules }, status });
  const service = (kind) =>
    child.interests[0].view({
      metadata: { resourceVersion: '7', ownerReferences: [{ ...kind, controller: true }] },
    });

  expect(own).toMatchObject({ kind: kinds.ingresses, labelSelector: 'dns' });
  expect(ingress([1], 'a')).toEqual(ingress([1], 'b'));
  expect(ingress([1], 'a')).not.toEqual(ingress([2], 'a'));
  expect([service(kinds.ingresses), service(kinds.pods)]).toEqual(['7', undefined]);
});

it('binds the roles, and the one for the Lease only in its namespace', () => {
  const bindings = bindingsOf(clusterRolesOf([declare()]), {
    kind: 'ServiceAccount',
    namespace: 'ops',
    name: 'run',
  });

  expect(bindings.map(({ kind, metadata, roleRef }) => [kind, metadata.namespace, roleRef.name])).toEqual([
    ['ClusterRoleBinding', undefined, 'outboard-mine'],
    ['ClusterRoleBinding', undefined, 'outboard-forwarder'],
    ['RoleBinding', 'ops', 'outboard-election'],
  ]);
});

it('names the line that grants a missing permission', () => {
  const message = 'User "u" cannot create resource "pods/eviction" in API group "" in the namespace "a"';

  expect(new KubeError({ status: 403, body: { kind: 'Status', message } }).message).toContain(
    "add { apiGroups: [''], resources: ['pods/eviction'], verbs: ['create'] } to the declaration's `rights`",
  );
});
