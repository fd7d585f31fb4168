import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import * as z from 'zod';
import { defineOperator, kinds, Secret } from '../../../shared/index.ts';
import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import { declaration } from '../../support/operators/gadget.ts';
import { conditionsIn, startWorld, STILL_FAILING } from '../../support/world.ts';

// What the runtime gives an operator that has no code of its own for it.

let world;
beforeAll(async () => {
  world = await startWorld({ operators: [defineOperator(declaration, { reconcile: async () => {} })] });
});
afterAll(() => world?.stop());

async function gadget(reconcile, changes = {}) {
  const metadata = { name: 'one', namespace: await world.namespace('gadget') };
  const object = await world.admin.create(declaration.kind, { metadata, spec: {} });
  const operator = defineOperator({ ...declaration, ...changes }, { reconcile, finalize: reconcile });
  let offsetMs = 0;
  return {
    metadata,
    read: () => world.admin.get(declaration.kind, 'one', metadata.namespace),
    edit: (patch) => world.admin.patch(declaration.kind, object, patch),
    remove: () => world.admin.delete(declaration.kind, object),
    pass(afterMs = 0, overrides = {}) {
      offsetMs += afterMs;
      return world.pass(operator, object, { now: () => Date.now() + offsetMs, ...overrides });
    },
  };
}

describe.concurrent('guarantee 13, bounded effects', () => {
  async function repeating(operation, answer) {
    let made = 0;
    const write = { system: 'dns', target: 'POST /keys', writes: true, words: 'rotate the key' };
    const run = async () => answer(++made);
    const one = await gadget(async (pass) => {
      await pass.call({ ...write, run, ...operation(made) });
    });
    const passes = async (count, gapMs) => {
      for (let n = 0; n < count; n++) await one.pass(gapMs);
      return made;
    };
    return { ...one, passes };
  }
  const [same, numbered] = [() => ({}), (id) => ({ id })];

  it('slows a repeated effect, then stops it and says why, until an edit', async () => {
    const one = await repeating(same, numbered);

    expect(await one.passes(5, 0)).toBe(5);
    expect((await one.pass(-MINUTE)).outcome).toMatchObject({
      type: 'stalled',
      withinMs: expect.any(Number),
    });
    expect(await one.passes(12, HOUR)).toBe(10);
    expect(await one.passes(1, 20 * 24 * HOUR)).toBe(10);
    expect((await one.read()).status.conditions).toMatchObject([
      {
        status: 'False',
        reason: 'RepeatedEffect',
        message: expect.stringMatching(/rotate the key.* stopped/),
      },
    ]);

    await one.edit({ metadata: { annotations: { 'outboard.dev/retry': '1' } } });
    expect(await one.passes(1, 0)).toBe(11);
    expect(conditionsIn(await one.read()).Ready).toMatch(/^True/);
  });

  it.for([
    ['has a new name each time', (made) => ({ words: `buy server ${made}` }), numbered, 10 * MINUTE, 30],
    ['answers with a secret', same, () => ({ key: new Secret('new') }), HOUR, 10],
    ['has the same answer, but comes fast', same, same, MINUTE, 10],
    ['is an upsert at each resync', same, same, HOUR, 40],
    ['is needed once a day', same, numbered, 24 * HOUR, 40],
    ['is declared to recur', () => ({ recurring: true }), numbered, 0, 40],
  ])('makes an effect that %s a due number of times', async ([, operation, answer, gapMs, times]) => {
    expect(await (await repeating(operation, answer)).passes(40, gapMs)).toBe(times);
  });

  it('never stands in the way of cleaning up', async () => {
    const one = await repeating(same, numbered);
    await one.passes(11, HOUR);

    await one.remove();

    expect([await one.passes(1, 0), await one.read()]).toEqual([11, undefined]);
  });
});

describe.concurrent('guarantee 14, only what is ours', () => {
  it('leaves an account that Helm made as it is, also after an upgrade of the release', async () => {
    const ours = { name: 'app', labels: { 'app.kubernetes.io/managed-by': 'gadgets', role: 'app' } };
    const one = await gadget(async ({ children }) => {
      await children.apply(kinds.serviceAccounts, { metadata: ours }, { unowned: 'share' });
    });
    const { namespace } = one.metadata;
    const theirs = {
      metadata: {
        name: 'app',
        namespace,
        labels: { 'app.kubernetes.io/managed-by': 'Helm' },
        annotations: { 'eks.amazonaws.com/role-arn': 'role' },
      },
      imagePullSecrets: [{ name: 'registry' }],
    };
    const account = await world.admin.create(kinds.serviceAccounts, theirs, 'helm');

    await one.pass();
    await world.admin.patch(kinds.serviceAccounts, account, theirs);

    expect((await one.pass()).changes).toEqual([]);
    const after = await world.admin.get(kinds.serviceAccounts, 'app', namespace);
    expect(after).toMatchObject(theirs);
    expect([after.metadata.labels.role, after.metadata.ownerReferences]).toEqual(['app', undefined]);
  });

  it.for([
    [
      'stall',
      { type: 'stalled', message: expect.stringMatching(/^spec\.more\.list\[1\]\.b: unknown field/) },
    ],
    [undefined, { type: 'done' }],
  ])('with unknownFields: %s, meets a field deep in a list', async ([unknownFields, outcome]) => {
    const spec = z.object({ size: z.int(), more: z.object({ list: z.array(z.object({ a: z.int() })) }) });
    const one = await gadget(async () => {}, { spec, unknownFields });
    await one.edit({ spec: { more: { list: [{ a: 1 }, { a: 2, b: 3 }] } } });

    expect((await one.pass()).outcome).toMatchObject(outcome);
  });

  it('names an edit that cannot be undone, and writes the next child', async () => {
    const one = await gadget(async ({ children, object }) => {
      const data = { size: String(object.spec.size) };
      for (const name of ['a', 'b']) await children.apply(kinds.configMaps, { metadata: { name }, data });
    });
    const { namespace } = one.metadata;
    await one.pass();
    await world.admin.patch(kinds.configMaps, { metadata: { name: 'a', namespace } }, { immutable: true });
    await one.edit({ spec: { size: 2 } });

    expect((await one.pass()).outcome).toMatchObject({
      reason: 'ChildEdited',
      message: expect.stringContaining(`ConfigMap ${namespace}/a was edited by sandbox-edit`),
    });
    expect((await world.admin.get(kinds.configMaps, 'b', namespace)).data).toEqual({ size: '2' });
  });
});

it('reports an API error once it has lasted', async () => {
  const one = await gadget(async ({ kube }) => {
    await kube.get(kinds.configMaps, 'any', 'default');
  });
  await one.pass();
  const busy = { status: 429, body: { kind: 'Status', message: 'too many requests' } };
  const taps = [{ call: async (call, next) => (call.target.includes('/configmaps/') ? busy : next(call)) }];

  await one.pass(0, { taps });
  expect(conditionsIn(await one.read()).Ready).toMatch(/^True/);
  await one.pass(0, { taps, ...STILL_FAILING });
  expect(conditionsIn(await one.read()).Ready).toMatch(/^False/);
});

describe.concurrent('a newer pod template', () => {
  it.for([
    ['an edit', { spec: { size: 0 } }],
    ['a request', { metadata: { annotations: { 'outboard.dev/roll-pods': '2' } } }],
  ])('waits for %s, and plan says so', async ([, patch]) => {
    let revision = 1;
    const reconcile = async ({ children }) => {
      const labels = { app: 'one' };
      const containers = [{ name: 'main', image: `example.com/app:${revision}` }];
      const spec = {
        replicas: 0,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers } },
      };
      await children.apply(
        kinds.deployments,
        { metadata: { name: 'one' }, spec },
        { template: { revision } },
      );
    };
    const one = await gadget(reconcile);
    const image = async () =>
      (await world.admin.get(kinds.deployments, 'one', one.metadata.namespace)).spec.template.spec
        .containers[0].image;
    await one.pass();

    revision = 2;
    await one.pass();

    expect([await image(), (await one.pass()).changes]).toEqual(['example.com/app:1', []]);
    expect(conditionsIn(await one.read())).toMatchObject({ TemplateHeld: 'True/NewerTemplateWaiting' });
    const plan = await world.plan(defineOperator(declaration, { reconcile }), one);
    expect(JSON.stringify(plan)).toContain('a newer pod template is waiting for Deployment one');

    await one.edit(patch);
    await one.pass();
    expect([await image(), conditionsIn(await one.read()).TemplateHeld]).toEqual([
      'example.com/app:2',
      undefined,
    ]);
  });
});
