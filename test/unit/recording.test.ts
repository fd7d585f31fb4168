import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { runPass } from '../../shared/controller/pass.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { nodes } from '../../shared/kube/kinds.ts';
import { isSelected } from '../../shared/kube/list-selectors.ts';
import { declareClusterLoop } from '../../shared/operator/declaration.ts';
import { defineClusterOperator } from '../../shared/operator/operator.ts';
import { observing } from '../../shared/plan/observe.ts';
import { readRecording, recordingText } from '../../shared/recording/format.ts';
import { recordingTo, recordPass } from '../../shared/recording/recorder.ts';
import { replay } from '../../shared/recording/replay.ts';
import { Secret } from '../../shared/util/secret.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';

const declaration = declareClusterLoop({
  name: 'loop',
  family: 'test',
  description: '',
  kind: nodes,
  watches: [],
});
const operatorOf = (reconcile) => defineClusterOperator(declaration, reconcile);
const requestOf = (reconcile, overrides) => ({
  operator: operatorOf(reconcile),
  key: { cluster: 'test' },
  cause: 'test',
  settings: clusterSettingsSchema.parse({}),
  world: { table: new MemoryTable(), credential: async () => 'installer-token-value' },
  taps: [],
  timeLimitMs: 60_000,
  now: Date.now,
  random: Math.random,
  log: silentLog,
  metrics: noMetrics,
  ...overrides,
});
const read = (target, run = async () => 'ok', rest = {}) => ({
  system: 'shop',
  target,
  words: target,
  writes: false,
  run,
  ...rest,
});
const send = (input) => read('send', undefined, { input, writes: true });

async function recorded(reconcile, overrides) {
  const text = recordingText((await recordPass(requestOf(reconcile, overrides), runPass)).recording);
  const recording = readRecording(JSON.parse(text), () => 'file');
  const differenceWith = async (changed = reconcile) =>
    (await replay(recording, [operatorOf(changed)])).difference;
  return { text, recording, differenceWith };
}

describe('a recording', () => {
  it('replays concurrent calls in the order of their answers, with the same clock and draws', async () => {
    let time = 0;
    const { recording, differenceWith } = await recorded(
      async ({ call, now, random }) => {
        const seen = [];
        const step = (name, ms) =>
          call(read(name, () => sleep(ms))).then(() => seen.push([name, now(), random()]));
        await Promise.all([step('slow', 30), step('quick', 0)]);
        await call(send(seen));
      },
      { now: () => time++ },
    );

    expect(recording.calls[2].input.map(([name]) => name)).toEqual(['quick', 'slow']);
    expect(await differenceWith()).toBeUndefined();
  });

  it('holds no secret, not even one that a server repeats, and still tells one from another', async () => {
    const sending =
      (choose) =>
      async ({ call, secrets }) => {
        const both = await call(
          read('keys', async () => [new Secret('first-value-kept'), new Secret('second-value-kept')]),
        );
        const made = secrets.generate('password', () => `made-${randomUUID()}`);
        await call(
          read('echo', async (io) => [
            io.reveal(made),
            io.reveal(both[0], 'base64'),
            await io.credential({ env: 'T' }),
          ]),
        );
        await call(send([choose(both), made, secrets.equal(...both)]));
      };

    const { text, differenceWith } = await recorded(sending(([first]) => first));

    expect(text).not.toMatch(new RegExp(`value-kept|made-|installer-token|${btoa('first-value-kep')}`));
    expect(await differenceWith()).toBeUndefined();
    expect((await differenceWith(sending(([, second]) => second))).summary).toBe(
      'call 3, "send", sends something else',
    );
  });

  it('replays a failed call, and a pass that ran out of time', async () => {
    const { recording, differenceWith } = await recorded(
      async ({ call }) => {
        await call(read('refused', () => Promise.reject(new Error('no route')))).catch(() => {});
        await call(read('hung', () => new Promise(() => {}))).catch(() => call(read('too late')));
      },
      { timeLimitMs: 200 },
    );

    expect(recording.calls[0].error).toBe('could not refused: no route');
    expect(recording.outcome).toMatchObject({ type: 'failed', message: 'the pass ran out of time' });
    expect(await differenceWith()).toBeUndefined();
  });

  it('says so when new code asks what it cannot answer', async () => {
    const fetchKey = ({ call }) => call(read('key', async () => new Secret('value')));
    const { differenceWith } = await recorded((context) => fetchKey(context).then(() => {}));

    const difference = await differenceWith(
      async (context) => void context.secrets.usable(await fetchKey(context)),
    );

    expect(difference.summary).toContain('asks something of a secret ("is usable")');
  });

  it('is refused if it is of another version, or damaged', async () => {
    const { recording } = await recorded(async () => {});

    expect(() => readRecording({ ...recording, version: 2 }, () => 'file')).toThrow(
      'a recording of version 2',
    );
    expect(() => readRecording({ ...recording, calls: [{}] }, () => 'file')).toThrow(
      'damaged: calls[0].system',
    );
  });

  it('costs a warning, and not the pass, when it cannot be saved', async () => {
    const warnings = [];
    const log = { ...silentLog, warn: (message, { error }) => warnings.push(error) };
    const store = { keeps: 'all', save: () => Promise.reject(new Error('disk full')) };

    const { outcome } = await recordingTo(store)(
      requestOf(async () => {}, { log }),
      runPass,
    );

    expect([outcome.type, ...warnings]).toEqual(['done', 'disk full']);
  });
});

describe('a planned pass', () => {
  it('goes on past a write that it can assume, and stops at one that it cannot', async () => {
    const made = [];
    const write = (words, assume) => read(words, async () => made.push(words), { writes: true, assume });
    const request = requestOf(async ({ call }) => {
      await call(write('order', () => 1));
      await call(write('pay')).catch(() => call(write('cancel', () => 1)));
    });

    const result = await observing(request, runPass);

    expect(result).toMatchObject({ observed: true, changes: ['order', 'pay'], outcome: { type: 'done' } });
    expect(made).toEqual([]);
  });

  it('sends no invented secret to a real system', async () => {
    let sent = false;
    const request = requestOf(async ({ call, secrets }) => {
      await call(
        read('sign in', async () => (sent = true), { input: secrets.generate('token', randomUUID) }),
      );
    });

    await observing(request, runPass);

    expect(sent).toBe(false);
  });

  it.each([
    [{ labelSelector: 'app=web,tier' }, true],
    [{ labelSelector: 'app in (db, web),!canary,zone!=a' }, true],
    [{ labelSelector: 'app notin (web)' }, false],
    [{ labelSelector: '!tier' }, false],
    [{ fieldSelector: 'spec.nodeName=,status.phase!=Failed' }, true],
    [{ fieldSelector: 'status.phase==Running' }, false],
  ])('lists a planned object under %j: %s', (selectors, expected) => {
    const pod = { metadata: { labels: { app: 'web', tier: '' } }, status: { phase: 'Pending' } };

    expect(isSelected(pod, selectors)).toBe(expected);
  });
});
