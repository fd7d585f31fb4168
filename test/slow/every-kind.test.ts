import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it, onTestFailed } from 'vitest';
import { planLines } from '../../cli/output/plan-text.ts';
import { Drive, STEPS } from '../../sandbox/testkit/converge.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { events, namespaces } from '../../shared/kube/kinds.ts';
import { Applier } from '../../shared/plan/apply.ts';
import { hasChanges, Planner } from '../../shared/plan/planner.ts';
import { readRecording, recordingText } from '../../shared/recording/format.ts';
import { recordingTo } from '../../shared/recording/recorder.ts';
import { replay } from '../../shared/recording/replay.ts';
import { keyMessage } from '../../shared/workqueue/message.ts';
import { work } from '../../shared/workqueue/work.ts';
import { scenarios } from '../scenarios/index.ts';
import { podSpecOf } from '../support/operators/planning.ts';
import { leaksIn, plannerAccount } from '../support/planner-account.ts';
import { rigFor, startWorldFor } from '../support/stage.ts';

let world, account, connection;
const busEvents = [];
beforeAll(async () => {
  world = await startWorldFor(scenarios, { audit: true });
  account = await plannerAccount(world.sandbox);
  connection = connectTo(account);
  world.sandbox.onStop(() => connection.close());
  // The forwarder alone: its events are kept, and wake nothing.
  await world.run({ deliver: (event) => busEvents.push(event) });
});
afterAll(() => world?.stop());

const wordsOf = (plan) => plan.steps.flatMap(({ actions }) => actions.map(({ words }) => words));
const withoutRandomSuffix = (words) => words.replace(/\b(drive\d{4})-[a-z0-9]{6}\b/g, '$1-*');
/**
 * Events are not changes, a status follows what Kubernetes' controllers did in the meantime,
 * and a finalizer rides on another write when there is one.
 */
const decisions = (words) =>
  words
    .map(withoutRandomSuffix)
    .filter((each) => !/^(report \w+ on |update the status of |add finalizer )/.test(each));

function plannerFor(drive, operators) {
  const { key, settings, now, world: real } = drive.request(scenarios[0].operator, {});
  return new Planner({ cluster: key.cluster, settings, now, world: { ...real, connection }, operators });
}

/** Takes one case through its life. Every pass is planned first, and then run and recorded. */
async function live(scenario) {
  const drive = await Drive.prepare(await rigFor(world, scenario));
  const operators = [scenario.operator, ...(scenario.supporting ?? [])];
  const life = {
    operators,
    steps: [],
    plans: [],
    recordings: [],
    statuses: [],
    secrets: [],
    plannedWrites: 0,
  };

  const plan = async (start, woken = operators) => {
    const planner = plannerFor(drive, woken);
    const before = await drive.case.outsideWrites();
    await start(planner);
    life.plans.push(await planner.run());
    life.plannedWrites += (await drive.case.outsideWrites()) - before;
    return life.plans.at(-1);
  };
  const wakeAll = async (planner) => {
    for (const { operator, key } of await drive.case.keys()) planner.wake(operator, key, 'test');
  };
  const record = recordingTo({
    keeps: 'all',
    save: async (each) => life.recordings.push(recordingText(each)),
  });

  const applyFiles = async (planner) => {
    const applier = new Applier(planner, connection);
    for (const manifest of drive.case.manifests) {
      const { kind, ...place } = await applier.apply(manifest, drive.id);
      const owner = operators.find(
        ({ declaration }) => declaration.keyedBy === 'object' && declaration.kind.kind === kind.kind,
      );
      if (owner) planner.wake(owner, place, 'test');
    }
  };

  life.fromFile = await plan(applyFiles);
  for (const step of STEPS) {
    const passes = [];
    const planFirst = async (request, next) => {
      const planned = await plan((planner) => planner.wake(request.operator, request.key, 'test'), []);
      const result = await next(request);
      passes.push({ planned, ...result });
      return result;
    };
    await drive.act(step);
    life.onceApplied ??= await plan(applyFiles);
    const before = await plan(wakeAll);
    await drive.converge(step, [planFirst, underLease, record]);
    const objects = await Promise.all(before.objects.map(liveCopyOf));
    life.steps.push({ step, before, passes, objects, after: await plan(wakeAll) });
    for (const { declaration } of operators)
      life.statuses.push(...(await world.admin.list(declaration.kind)).map(({ status }) => status));
    life.secrets.push(...(await drive.case.secrets()));
  }
  return life;
}

async function liveCopyOf({ apiVersion, kind, namespace, name, action }) {
  const all = await world.admin.list(await world.admin.kindOf({ apiVersion, kind }), { namespace });
  const named = action === 'create' ? withoutRandomSuffix : String;
  return { kind, object: all.find(({ metadata }) => named(metadata.name) === named(name)) };
}

const remains = (object) =>
  object && !object.metadata.deletionTimestamp
    ? { exists: true, labels: object.metadata.labels ?? {} }
    : { exists: false };

/** So that the table holds the history that it would. */
async function underLease(request, next) {
  const { now, random, key, operator } = request;
  const worker = {
    functionName: operator.declaration.name,
    table: world.table,
    now,
    random,
    token: randomUUID,
  };
  let result;
  await work(
    { ...worker, queue: { send: async () => {} }, deadline: now() },
    keyMessage(key, 'test'),
    async () => (result = await next(request)),
  );
  return result;
}

for (const scenario of scenarios) {
  describe(`${scenario.operator.declaration.name}`, () => {
    let life, recordings;
    beforeAll(async () => {
      life = await live(scenario);
      recordings = life.recordings.map((text) => readRecording(JSON.parse(text), () => 'recording'));
    }, 600_000);

    it('is planned without a write to the cluster or an outside system', () => {
      expect(life.plans.filter(hasChanges).length).toBeGreaterThan(1);
      expect(account.dryRuns()).not.toEqual([]);
      expect(account.writes()).toEqual([]);
      expect(life.plannedWrites).toBe(0);
    });

    it('does what the plan said', () => {
      for (const { step, before, passes, objects } of life.steps) {
        const made = decisions(passes.flatMap(({ changes }) => changes));
        const announced = decisions([before, ...passes.map(({ planned }) => planned)].flatMap(wordsOf));
        expect(made, step).toEqual(expect.arrayContaining(announced));
        // Only the first pass is sure to meet the cluster just as its plan did.
        const [first] = passes;
        const stopped = first.planned.steps.some(({ stop }) => stop);
        const planned = decisions(wordsOf(first.planned));
        const real = decisions(first.changes).slice(0, stopped ? planned.length : undefined);
        expect(real.sort(), step).toEqual(planned.sort());

        const promised = before.objects.map(({ kind, after }) => ({ kind, ...remains(after) }));
        expect(
          objects.map(({ kind, object }) => ({ kind, ...remains(object) })),
          step,
        ).toMatchObject(promised);
      }
    });

    it('plans from the files what it plans once they are applied', () => {
      expect(decisions(wordsOf(life.fromFile)).sort()).toEqual(decisions(wordsOf(life.onceApplied)).sort());
    });

    it('has an empty plan once it has run', () => {
      for (const { step, after } of life.steps)
        expect({ step, objects: after.objects, words: wordsOf(after) }).toEqual({
          step,
          objects: [],
          words: [],
        });
    });

    it('replays every pass identically', async () => {
      expect(recordings.length).toBeGreaterThan(STEPS.length);
      for (const recording of recordings) {
        const { matched, difference } = await replay(recording, life.operators);
        expect(difference).toBeUndefined();
        expect(matched).toEqual(recording.calls.map(({ words }) => words));
      }
    });

    it.each([
      [
        'makes one more call',
        /is new/,
        (run) => async (pass) => (await pass.kube.get(namespaces, 'extra'), run(pass)),
      ],
      ['does nothing', /is new|no longer made|sends something else/, () => async () => {}],
      [
        'ends otherwise',
        /./,
        (run) => (pass) => run(pass).finally(() => Promise.reject(new Error('changed'))),
      ],
    ])('is caught in replay when it %s', async (_, summary, change) => {
      const { operator } = scenario;
      const [longest] = recordings
        .filter((each) => each.function === operator.declaration.name)
        .sort((a, b) => b.calls.length - a.calls.length);
      const changed = {
        ...operator,
        reconcile: change(operator.reconcile),
        finalize: change(operator.finalize),
      };

      expect((await replay(longest, [changed])).difference?.summary).toMatch(summary);
    });

    it('guarantee 10, secrets stay put', async () => {
      const places = {
        'bus events': busEvents,
        'Kubernetes Events': await world.admin.list(events),
        logs: world.logs,
        statuses: life.statuses,
        table: [...world.table.partitions.values()].map((items) => [...items]),
        plans: [life.plans, life.plans.map(planLines)],
        recordings,
      };
      const secrets = [...new Set(life.secrets)];

      expect(
        leaksIn(
          JSON.stringify({
            planted: btoa(`x${secrets.map((each) => Buffer.from(each).toString('latin1')).join()}`),
          }),
          secrets,
        ),
      ).toEqual(secrets);
      for (const [place, content] of Object.entries(places))
        expect(leaksIn(JSON.stringify(content), secrets), place).toEqual([]);
    });
  });
}

describe('a planned workload', () => {
  const scenario = scenarios.find(({ operator }) => operator.declaration.name === 'hetzner-autoscaler');

  /** The servers that a file with a node class, a pool and this Deployment would buy. */
  async function purchasesFor(replicas, podSpecFor) {
    const drive = await Drive.prepare(await rigFor(world, scenario));
    const planner = plannerFor(drive, [...scenario.supporting, scenario.operator]);
    const labels = { app: 'web' };
    const template = { metadata: { labels }, spec: podSpecOf(podSpecFor(drive.id)) };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec };
    const applier = new Applier(planner, connection);
    for (const manifest of [...drive.case.manifests, deployment]) await applier.apply(manifest, drive.id);

    const plan = await planner.run();
    onTestFailed(() => console.log(JSON.stringify(plan.steps, null, 2)));
    expect(plan.assumptions).toEqual([`Deployment ${drive.id}/web starts ${replicas} pods`]);
    expect([await drive.case.outsideWrites(), account.writes()]).toEqual([0, []]);
    return plan.steps.flatMap(({ actions }) => actions.filter(({ system }) => system === 'hetzner'));
  }

  it('buys servers for the pods that fit nowhere, and names their price', async () => {
    const purchases = await purchasesFor(2, (pool) => ({
      cpu: '3',
      nodeSelector: { 'karpenter.sh/nodepool': pool },
      tolerations: [{ operator: 'Exists' }],
    }));

    expect(purchases).not.toEqual([]);
    for (const { words } of purchases) expect(words).toMatch(/^create a \w+ in \w+ at €0\.\d+ an hour/);
  });

  it('buys none for pods that fit on a node that exists', async () => {
    expect(await purchasesFor(2, () => ({ cpu: '3', tolerations: [{ operator: 'Exists' }] }))).toEqual([]);
  });
});
