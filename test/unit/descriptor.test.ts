import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterRolesOf } from '../../infra/manifests/rbac.ts';
import { deployedFunctions } from '../../infra/stack/functions.ts';
import { stackOf } from '../../infra/stack/stack.ts';
import { secretReference } from '../../shared/config/fields.ts';
import { parseConfig } from '../../shared/config/load.ts';
import { functionMode } from '../../shared/config/lookup.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { declareKind } from '../../shared/operator/declaration.ts';
import { withOperators } from '../../shared/operator/assemble.ts';
import { describeOperator } from '../../shared/operator/descriptor.ts';
import { defineOperator } from '../../shared/operator/operator.ts';
import { namesOf } from '../../shared/platform/aws/stage/names.ts';

const declaration = declareKind({
  name: 'dns-record',
  family: 'dns',
  description: 'A record.',
  kind: namespacedKind('example.com/v1', 'Record'),
  spec: z.object({}),
  status: z.object({}),
});
const statement = { Action: 'route53:ChangeResourceRecordSets', Resource: '*' };
const dns = describeOperator({
  name: 'dns',
  declarations: [declaration],
  load: async () => [defineOperator(declaration, { reconcile: async () => {} })],
  settings: {
    schema: z.strictObject({ zone: z.string().default('example.com'), token: secretReference.optional() }),
    conflict: (a, b, other) =>
      a.zone === b.zone ? { field: 'zone', problem: `${other} has it` } : undefined,
  },
  iam: [statement],
  upstreamLeases: ['external-dns'],
  monitoring: {
    metrics: { dns_changes_total: [] },
    alarms: [
      {
        name: 'dns-changes',
        meaning: 'Too many.',
        metric: 'dns_changes_total',
        setting: 'dnsChangesPerHour',
        defaultThreshold: 7,
      },
    ],
  },
});
const all = withOperators(descriptors, [dns]);
const configOf = (text) => parseConfig(text, 'outboard.yaml', all);

describe("a user's descriptor", () => {
  it('adds a section of settings, with its defaults and its upstream Leases', () => {
    expect(configOf('clusters: {eu: {}}').clusters.eu).toMatchObject({
      dns: { zone: 'example.com' },
      upstreamLeases: { dns: ['external-dns'] },
    });
    expect(() => configOf('clusters: {eu: {dns: {zoen: a}}}')).toThrow(/clusters.eu.dns.*zoen/);
    expect(() => configOf('clusters: {eu: {}, us: {}}')).toThrow('clusters.us.dns.zone: eu has it');
  });

  it('gives its credential and its IAM statement to its own function alone, and adds its alarm', () => {
    const config = configOf(
      '{aws: {alarms: {dnsChangesPerHour: 9}}, clusters: {eu: {dns: {token: {ssm: /dns-token}}}}}',
    );

    const { Resources } = stackOf(namesOf('dev', 'us-east-1'), config, deployedFunctions(config, all));

    const holding = (text) =>
      Object.keys(Resources).filter((id) => JSON.stringify(Resources[id]).includes(text));
    expect([holding(statement.Action), holding('dns-token')]).toEqual([['DnsRecordRole'], ['DnsRecordRole']]);
    expect(Resources.DnsChangesAlarm.Properties).toMatchObject({
      MetricName: 'dns_changes_total',
      Threshold: 9,
    });
  });

  it('is refused if its name is taken', () => {
    expect(() => withOperators(all, [dns])).toThrow('two operators are named "dns"');
  });
});

it('turns a function or a rule on only where its setting is true', () => {
  const rule = { apiGroups: [''], resources: ['pods'], verbs: ['patch'], feature: 'dns.patchPods' };
  const rulesFor = (changes, features) =>
    clusterRolesOf([{ ...declaration, ...changes }], features)[0].rules.flatMap(({ resources }) => resources);
  const gated = { ...declaration, feature: 'dns.records' };

  expect(rulesFor({ rights: [rule] })).not.toContain('pods');
  expect(rulesFor({ rights: [rule] }, [rule.feature])).toContain('pods');
  // All that is left is the ConfigMaps of a round trip and of the history.
  expect(rulesFor(gated)).toEqual(['configmaps', 'configmaps']);
  expect([{}, { dns: { records: true } }].map((settings) => functionMode(settings, gated))).toEqual([
    'off',
    'active',
  ]);
});

it('groups bare reconcilers by family', async () => {
  const operator = defineOperator(declaration, { reconcile: async () => {} });

  const [only] = withOperators([], [operator]);

  expect([only.name, only.declarations, await only.load()]).toEqual(['dns', [declaration], [operator]]);
});

it.each(descriptors)('$name has a reconciler for each declaration', async ({ name, declarations, load }) => {
  const loaded = (await load()).map((each) => [each.declaration.family, each.declaration.name]);

  expect(loaded).toEqual(declarations.map((each) => [name, each.name]));
});
