import { describe, expect, it } from 'vitest';
import { clusterBindingOperator } from '../../../functions/kube-bind/cluster-binding/reconciler.ts';
import { healthOf } from '../../../functions/kube-bind/cluster-binding/health.ts';
import { newSchemaSpec } from '../../../functions/kube-bind/common/bound-schemas.ts';
import { namespaceProblem } from '../../../functions/kube-bind/common/provider-namespace.ts';
import { hashOf } from '../../../functions/kube-bind/common/schema-spec.ts';
import { descriptor } from '../../../functions/kube-bind/descriptor.ts';
import { unapproved } from '../../../functions/kube-bind/export-request/validation.ts';
import { grantsFor } from '../../../functions/kube-bind/export/grants.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { clusterRolesOf } from '../../../infra/manifests/rbac.ts';
import { functionMode } from '../../../shared/config/lookup.ts';
import { redact } from '../../../shared/effects/redact.ts';
import { Secrets } from '../../../shared/effects/secrets.ts';
import { StatusDraft } from '../../../shared/operator/status.ts';
import { MINUTE, timestamp } from '../../../shared/util/duration.ts';
import { Secret } from '../../../shared/util/secret.ts';
import { hasUpstream, upstream } from '../../support/upstream.ts';

const settingsOf = (section) => clusterSettingsSchema.parse({ 'kube-bind': section });

it('has no new function and no new permission without the setting', () => {
  const { declarations } = descriptor;
  const active = (section) =>
    declarations.filter((each) => functionMode(settingsOf(section), each) === 'active');

  expect(active({}).map(({ name }) => name)).toEqual(['kube-bind-request']);
  expect(clusterRolesOf(declarations)).toEqual(clusterRolesOf(active({})));
  expect(active(descriptor.onboarding.settings())).toEqual(declarations);
});

// The expected values are from Go's JSON encoder, run on upstream's types.
describe('the hash of a schema', () => {
  const context = { secrets: new Secrets({ compute: ({ run }) => run() }) };
  const bound = (spec) => newSchemaSpec(spec, { informerScope: 'Namespaced', isolation: 'Prefixed' });
  const spec = {
    conversion: {
      strategy: 'Webhook',
      webhook: {
        clientConfig: { caBundle: 'Y2E=', service: { name: 'a', namespace: 'b' } },
        conversionReviewVersions: ['v1'],
      },
    },
    group: 'example.com',
    names: {
      categories: ['all'],
      kind: 'Queue',
      listKind: 'QueueList',
      plural: 'queues',
      shortNames: ['q'],
      singular: 'queue',
    },
    scope: 'Namespaced',
    versions: [
      {
        additionalPrinterColumns: [{ jsonPath: '.spec.size', name: 'Size', priority: 1, type: 'string' }],
        name: 'v2',
        schema: {
          openAPIV3Schema: {
            type: 'object',
            description: 'a < b && é\u2028',
            properties: {
              '9': { maximum: 1e21, minimum: 0.5 },
              '10': { default: { userData: 'x' } },
              Z: {},
              a: {},
            },
          },
        },
        served: true,
        storage: true,
        subresources: {
          scale: { labelSelectorPath: '.s', specReplicasPath: '.a', statusReplicasPath: '.b' },
          status: {},
        },
        selectableFields: [{ jsonPath: '.a' }],
      },
      {
        deprecated: true,
        deprecationWarning: 'old',
        name: 'v1',
        schema: { openAPIV3Schema: { type: 'object' } },
        served: false,
        storage: false,
      },
    ],
  };

  it("is upstream's, also where a default looks like a secret", () => {
    const read = { spec: structuredClone(spec) };
    redact(read, false);

    expect(read.spec.versions[0].schema.openAPIV3Schema.properties[10].default.userData).toBeInstanceOf(
      Secret,
    );
    for (const each of [spec, read.spec].map(bound))
      expect([hashOf(context, [each]), hashOf(context, [each, each])]).toEqual([
        '3e643af49b8f2ff8ef8bd0c5013db12164355988f1fee07b979eb26257055b50',
        '5d25c1be537c9b0107ce002e9cc2cce396e8efaca4c10683033760d87c5a100a',
      ]);
  });

  it.skipIf(!hasUpstream).each([
    ['cowboys', '5748ceecdc115ae1288fe02c1760074f1051c3b9fd5ce6a0568afa76aa9d0fe5'],
    ['sheriffs', '9a76cad224e35d98021aee101c5cdb2c0095b6973703bc9d2f6113c486501f8c'],
  ])("is upstream's for its sample %s", (name, hash) => {
    const [crd] = upstream(`kube-bind/samples/crd-${name}.yaml`);

    expect(hashOf(context, [bound(crd.spec)])).toBe(hash);
  });
});

describe("an export's grants", () => {
  // The names and rules that upstream's tests assert.
  const [home, provider] = ['kube-binder-abcd1234', 'kube-binder-abcd1234-consumer-ns-1'];
  const verbs = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
  const rulesOf = (group, ...names) =>
    names.map((name) => ({ apiGroups: [group], resources: [name], verbs }));
  const claimRules = rulesOf('', 'configmaps', 'secrets');
  const clusterRole = (purpose, rules) => ({
    metadata: {
      name: `kube-binder-${purpose}-${home}-my-export`,
      labels: { 'rbac.kube-bind.io/aggregate-to-parent': 'true' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: home, uid: 'uid-123' }],
    },
    rules,
  });
  function grants(informerScope, scope = 'Namespaced', isolation = 'Prefixed') {
    const permissionClaims = ['secrets', 'configmaps', 'pods'].map((resource) => ({ group: '', resource }));
    const object = {
      metadata: { name: 'my-export', namespace: home },
      spec: { permissionClaims, isolation },
    };
    return grantsFor(object, {
      consumer: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: home, uid: 'uid-123' } },
      resources: ['cowgirls', 'cowboys'].map((resource) => ({
        group: 'wildwest.dev',
        resource,
        schema: { scope, informerScope },
      })),
      namespaces: [provider],
    });
  }
  const named = (all, kind, part) =>
    all.filter((each) => each.kind.kind === kind && each.metadata.name.includes(part));

  it.each([
    ['Cluster', claimRules],
    ['Namespaced', []],
  ])("has upstream's ClusterRoles for informer scope %s", (informerScope, rules) => {
    const all = grants(informerScope);

    expect([...named(all, 'ClusterRole', 'resources'), ...named(all, 'ClusterRole', 'claims')]).toMatchObject(
      [
        clusterRole('resources', rulesOf('wildwest.dev', 'cowboys', 'cowgirls')),
        clusterRole('claims', rules),
      ],
    );
  });

  it("has upstream's Role and RoleBinding for the claims in each namespace", () => {
    const all = grants('Namespaced');
    const metadata = { name: 'kube-binder-claims-my-export', namespace: provider };

    expect([...named(all, 'Role', 'claims'), ...named(all, 'RoleBinding', 'claims')]).toMatchObject([
      { metadata, rules: claimRules },
      {
        metadata,
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: metadata.name },
        subjects: [{ kind: 'ServiceAccount', namespace: home, name: 'kube-binder' }],
      },
    ]);
  });

  it.each([
    [['Namespaced', 'Namespaced', 'Prefixed'], [], []],
    [
      ['Cluster', 'Namespaced', 'Prefixed'],
      ['configmaps', 'cowboys', 'cowgirls', 'secrets'],
      ['list', 'watch'],
    ],
    [
      ['Namespaced', 'Cluster', 'Namespaced'],
      ['cowboys', 'cowgirls'],
      ['list', 'watch'],
    ],
    [['Namespaced', 'Cluster', 'Prefixed'], ['cowboys', 'cowgirls'], verbs],
  ])('under %j reach across the cluster for %j only', (scopes, resources, allowed) => {
    const all = grants(...scopes);

    const rules = named(all, 'ClusterRoleBinding', '').flatMap(
      ({ roleRef }) => named(all, 'ClusterRole', roleRef.name)[0].rules,
    );

    expect(rules.map((rule) => [...rule.resources, rule.verbs])).toEqual(
      resources.map((name) => [name, allowed]),
    );
  });
});

describe('what a consumer may ask for', () => {
  const resources = [{ group: 'example.com', resource: 'queues' }];
  const spec = { resources, permissionClaims: [{ group: '', resource: 'secrets' }] };
  const own = { scope: 'Namespaced', informerScope: 'Namespaced' };
  const both = ['queues.example.com', 'secrets'];
  const other = { ...spec, resources: [{ group: 'example.com', resource: 'topics' }] };

  it.each([
    ['no list and no template', own, undefined, [], []],
    ['no list and a template with the claim', own, undefined, [spec], []],
    ['no list and templates that do not pair the two', own, undefined, [{ resources }, other], both],
    ['no list and a watch of the cluster', { ...own, informerScope: 'Cluster' }, undefined, [spec], both],
    ['an empty list', own, [], [spec], both],
    ['a list without the claim', own, both.slice(0, 1), [spec], ['secrets']],
    ['a full list', { ...own, scope: 'Cluster' }, both, [], []],
  ])('with %s', (_, schema, approved, offers, missing) => {
    expect(
      unapproved(spec, [schema], { approved, templates: offers.map((each) => ({ spec: each })) }),
    ).toEqual(missing);
  });
});

it.each([
  ['Prefixed', 'b-c', undefined, { 'kube-bind.io/api-service-namespace': 'a/b-c' }, undefined],
  ['Prefixed', 'b-c', undefined, { 'kube-bind.io/api-service-namespace': 'a-b/c' }, 'another consumer'],
  ['Prefixed', 'b', 'a-b', {}, 'was not made for this consumer'],
  ['Prefixed', 'default', 'default', {}, 'was not made for this consumer'],
  ['Prefixed', 'n'.repeat(61), undefined, undefined, undefined],
  ['Prefixed', 'n'.repeat(62), undefined, undefined, 'at most 61 characters'],
  ['None', 'default', undefined, {}, 'annotate it kube-bind.io/api-service-namespace=a/default'],
  ['None', 'default', 'default', {}, undefined],
  ['None', 'kube-system', 'kube-system', {}, 'reserved'],
  ['None', 'cluster-14c2w88ganx1k', undefined, undefined, 'reserved'],
  ['None', 'home', 'home', { 'backend.kube-bind.io/identity': 'b' }, 'another consumer'],
])(
  'under %s, namespace %s with status %s and annotations %j: %s',
  (isolation, name, given, annotations, cause) => {
    const wanted = { metadata: { name, namespace: 'a' }, status: { namespace: given } };

    const problem = namespaceProblem(
      wanted,
      annotations && { metadata: { annotations } },
      settingsOf({ isolation }),
    );

    expect(problem?.message ?? 'allowed').toContain(cause ?? 'allowed');
  },
);

describe("a konnector's health", () => {
  const now = Date.parse('2030-01-01T00:00:00Z');
  const beat = (agoMs, heartbeatInterval = '5m0s') => ({
    lastHeartbeatTime: timestamp(now - agoMs),
    heartbeatInterval,
  });

  it.each([
    [{}, { reason: 'FirstHeartbeatPending' }],
    [beat(0, '0s'), { reason: 'HeartbeatIntervalMissing' }],
    [beat(0, 'soon'), { reason: 'HeartbeatIntervalMissing' }],
    [beat(0), { type: 'wait', ms: 10 * MINUTE + 1000 }],
    [beat(10 * MINUTE), { type: 'wait', ms: 1000 }],
    [beat(10 * MINUTE + 1000), { type: 'stalled', reason: 'HeartbeatTimeout' }],
    [beat(-MINUTE), { reason: 'HeartbeatTimeDrift', lookAgainMs: MINUTE }],
    [beat(0, '99999h'), { type: 'wait', ms: 60 * MINUTE }],
  ])('for %j is %j', (status, outcome) => {
    expect(healthOf(status, now)).toMatchObject(outcome);
  });

  it('is summed up with its own conditions as it would sum them up', () => {
    const lastTransitionTime = timestamp(now);
    const theirs = {
      type: 'SecretValid',
      status: 'False',
      severity: 'Warning',
      reason: 'Gone',
      lastTransitionTime,
    };
    const conclude = (reported) => {
      const status = new StatusDraft({ conditions: [theirs] }, 1, () => now);
      clusterBindingOperator.conclude({ status, now: () => now }, healthOf(reported, now));
      return status.current.conditions;
    };

    expect(conclude(beat(0))).toEqual([
      { ...theirs, type: 'Ready' },
      { type: 'Healthy', status: 'True', lastTransitionTime },
      theirs,
    ]);
    expect(conclude({})[0].reason).toBe('Gone');
    expect(conclude(beat(60 * MINUTE))[0]).toMatchObject({ reason: 'HeartbeatTimeout', severity: 'Error' });
  });
});
