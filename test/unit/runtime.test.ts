import { inspect } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { configSchema } from '../../functions/settings.ts';
import { runPass } from '../../shared/controller/pass.ts';
import { rebaseStatus } from '../../shared/controller/rebase-status.ts';
import { createHandler } from '../../shared/dispatch/handler.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { expose, redact } from '../../shared/effects/redact.ts';
import { pods } from '../../shared/kube/kinds.ts';
import { declareClusterLoop } from '../../shared/operator/declaration.ts';
import { defineClusterOperator } from '../../shared/operator/operator.ts';
import { combine, done, failed, stalled, wait } from '../../shared/operator/outcome.ts';
import { MemoryQueue } from '../../shared/platform/local/queue.ts';
import { Secret, unseal } from '../../shared/util/secret.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';

const loop = declareClusterLoop({
  name: 'loop',
  family: 'test',
  description: '',
  kind: pods,
  watches: [{ kind: pods }],
});
const event = (cluster, detail = {}) => ({
  source: `outboard.cluster.${cluster}`,
  'detail-type': 'ObjectChanged',
  detail: { schemaVersion: 1, apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'b', ...detail },
});

describe('the handler', () => {
  function setUp(reconcile = async () => {}, around = {}) {
    const [queue, table, passes, connected] = [new MemoryQueue(), new MemoryTable(), [], []];
    const operator = defineClusterOperator(
      loop,
      (context) => (passes.push(context.cluster), reconcile(context)),
    );
    const config = configSchema.parse({ clusters: { one: {}, two: {}, idle: { operators: {} } } });
    const connect = (cluster) => connected.push(cluster);
    const platform = {
      config,
      queue,
      table,
      connect,
      middleware: [],
      now: Date.now,
      log: silentLog,
      metrics: noMetrics,
      ...around,
    };
    const handler = createHandler(operator, platform);
    const invoke = (...bodies) => {
      const Records = bodies.map((body, index) => ({
        messageId: `m${index}`,
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }));
      return handler({ Records }, { awsRequestId: 'request-1', getRemainingTimeInMillis: () => 60_000 });
    };
    return { queue, table, passes, connected, invoke, handler };
  }

  it.each([
    ['not a JSON object', 'nonsense'],
    ['unknown schema version', event('one', { schemaVersion: 2 })],
    ['detail.name', event('one', { name: undefined })],
    ['"elsewhere" is not in outboard.yaml', event('elsewhere')],
    ['"constructor" is not in outboard.yaml', event('constructor')],
    ['larger than 64 KiB', event('one', { padding: 'x'.repeat(70_000) })],
    ['no sweep "weekly"', { schemaVersion: 1, sweep: 'weekly' }],
  ])('sets a message aside with the reason (%s), and goes on with the batch', async (reason, body) => {
    const { invoke, queue, passes } = setUp();

    expect(await invoke(body, event('two'))).toEqual({ batchItemFailures: [] });
    expect(queue.deadLetters).toEqual([
      { body: expect.any(String), reason: expect.stringContaining(reason) },
    ]);
    expect(passes).toEqual(['two']);
  });

  it('reports as failed only the messages that the table failed, not those whose pass did', async () => {
    const { invoke, table, queue } = setUp(() => Promise.reject(new Error('broken')));
    const get = table.get.bind(table);
    table.get = (id) => (id.partition.endsWith('one') ? Promise.reject(new Error('throttled')) : get(id));

    expect(await invoke(event('one'), event('two'))).toEqual({
      batchItemFailures: [{ itemIdentifier: 'm0' }],
    });
    expect(queue.hasWork(1000)).toBe(true);
    queue.close();
  });

  it('guarantee 11, clusters are strangers: only the source says which cluster', async () => {
    const { invoke, passes, connected } = setUp();

    await invoke({
      ...event('one', { cluster: 'two', source: 'outboard.cluster.two', key: { cluster: 'two' } }),
      'replay-name': 'x',
    });

    expect([passes, connected]).toEqual([['one'], ['one']]);
  });

  it('turns a sweep into one message per cluster that uses the operator', async () => {
    const { invoke, queue, passes } = setUp();

    await invoke({ schemaVersion: 1, sweep: 'resync' }, event('idle'));
    expect(passes).toEqual([]);
    await invoke(...queue.take(10));

    expect(passes).toEqual(['one', 'two']);
  });

  it('puts the request ID in every log record, and flushes the metrics once, also after an error', async () => {
    const records = [];
    const write = (message, fields) => records.push([message, fields.requestId]);
    const flush = vi.fn();
    const { invoke, handler } = setUp(async ({ log }) => log.info('from the reconciler'), {
      log: { debug: write, info: write, warn: write, error: write },
      metrics: { ...noMetrics, flush },
    });

    await invoke(event('one'), 'nonsense');
    await handler({ Records: 1 }, {}).catch(() => {});

    expect(Object.fromEntries(records)).toEqual({
      'from the reconciler': 'request-1',
      'pass ended': 'request-1',
      'message set aside': 'request-1',
    });
    expect(flush).toHaveBeenCalledTimes(2);
  });

  it('refuses input that is not a batch', async () => {
    await expect(setUp().handler({ Records: [{ body: 1 }] }, {})).rejects.toThrow('not a batch from SQS');
  });
});

describe('a pass', () => {
  const pass = (reconcile) =>
    runPass({
      operator: defineClusterOperator(loop, reconcile),
      key: { cluster: 'one' },
      world: {},
      taps: [],
      timeLimitMs: 20_000,
      now: Date.now,
    });
  const operation = (run) => ({ system: 'test', target: 't', writes: true, words: 'do it', http: true, run });

  it('ends before its deadline though a call hangs, and makes no call afterwards', async () => {
    vi.useFakeTimers();
    const late = vi.fn();
    const result = pass(async (context) => {
      await context.call(operation(() => new Promise(() => {}))).catch(() => {});
      await context.call(operation(late));
    });

    await vi.advanceTimersByTimeAsync(19_000);
    vi.useRealTimers();

    expect((await result).outcome).toMatchObject({ type: 'failed', message: 'the pass ran out of time' });
    expect(late).not.toHaveBeenCalled();
  });

  it('guarantee 10, secrets stay put: what a server quotes back is blanked out', async () => {
    const secret = new Secret('hunter2');
    let reply;

    const { outcome } = await pass(async (context) => {
      reply = await context.call(
        operation(async (io) => ({ status: 500, body: { detail: `(${io.reveal(secret)}) exists` } })),
      );
      await context.call(operation((io) => Promise.reject(new Error(`bad password ${io.reveal(secret)}`))));
    });

    expect([reply.body.detail, outcome.message]).toEqual([
      '([secret]) exists',
      'could not do it: bad password [secret]',
    ]);
    expect(
      [String(secret), JSON.stringify({ secret }), inspect({ secret }, { showHidden: true })].join(),
    ).not.toContain('hunter2');
  });
});

it('redacts secret-looking values in a spec, and exposes them unchanged', () => {
  const variables = {
    DB_PASSWORD: 'a',
    API_KEY: 'b',
    URL: 'postgres://u:p@h/d',
    KEY_PATH: '/k',
    MONKEY: 'c',
    CODER_URL: 'http://h:80',
  };
  const spec = {
    userData: '#cloud-config',
    extraEnv: Object.entries(variables).map(([name, value]) => ({ name, value })),
    extraArgs: ['--psk=d', '--token', 'e', '--verbose', 'f'],
  };
  const object = structuredClone({
    metadata: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'a' } },
    spec,
  });

  redact(object, false);

  const shown = JSON.parse(JSON.stringify(object));
  expect(shown.spec.extraEnv.map(({ value }) => value)).toEqual([
    '[secret]',
    '[secret]',
    '[secret]',
    '/k',
    'c',
    'http://h:80',
  ]);
  expect(shown).toMatchObject({
    spec: { userData: '[secret]', extraArgs: ['[secret]', '--token', '[secret]', '--verbose', 'f'] },
  });
  expect(expose(object, { reveal: (text) => unseal(text).toString() })).toEqual({
    metadata: { annotations: {} },
    spec,
  });
});

it("keeps another writer's status fields and conditions after a conflict", () => {
  const [a, b, c] = ['A', 'B', 'C'].map((type) => ({ type, status: 'True' }));
  const base = { phase: 'old', conditions: [a, b] };

  const merged = rebaseStatus(
    base,
    { phase: 'new', conditions: [{ ...a, status: 'False' }] },
    { ...base, theirs: 1, conditions: [a, b, c] },
  );

  expect(merged).toEqual({ phase: 'new', theirs: 1, conditions: [{ ...a, status: 'False' }, c] });
});

it('combines outcomes: a failure first, but no later than the shortest wait', () => {
  const [stall, short] = [stalled('S', ''), wait(5, 'Short')];

  expect(combine(done, stall)).toEqual(stall);
  expect(combine(wait(9, 'Long'), short)).toEqual(short);
  expect(combine(stall, short)).toEqual({ ...stall, withinMs: 5 });
  expect(combine(short, failed('F', ''))).toMatchObject({ type: 'failed', withinMs: 5 });
});
