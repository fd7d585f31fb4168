import { describe, expect, it } from 'vitest';
import { Fingerprints } from '../../../forwarder/fingerprints.ts';
import { declarations } from '../../../functions/declarations.ts';
import { SharedReads } from '../../../shared/dispatch/shared-reads.ts';
import { watchesOf } from '../../../shared/dispatch/watches.ts';
import { ReadAhead } from '../../../shared/effects/read-ahead.ts';
import { Secret } from '../../../shared/util/secret.ts';

/** A server that answers each call with its number. */
function server(statuses = []) {
  let calls = 0;
  const run = async () => ({ status: statuses[calls] ?? 200, body: { call: ++calls } });
  const read = (more) => ({
    system: 'api',
    target: 'GET /a',
    writes: false,
    http: true,
    shared: true,
    run,
    ...more,
  });
  return { read, write: (more) => read({ target: 'PUT /a', writes: true, ...more }), count: () => calls };
}
const send = (operation) => operation.run({});
const numberOf = async (reply) => (await reply).body.call;

describe('reads that passes share', () => {
  const begin = (reads, cluster = 'eu') => {
    const tap = reads.interceptor(cluster);
    return (operation) => tap.call(operation, send);
  };

  it('guarantee 3: a pass takes only an answer that was asked for after it began', async () => {
    const [reads, { read }] = [new SharedReads(), server()];
    const [first, second] = [begin(reads), begin(reads)];

    const asked = first(read());
    const late = begin(reads);

    expect(await Promise.all([asked, second(read()), late(read())].map(numberOf))).toEqual([1, 1, 2]);
  });

  it('nor one from before its own write', async () => {
    const [reads, { read, write }] = [new SharedReads(), server()];
    const [first, second] = [begin(reads), begin(reads)];
    await first(read());

    await second(write());

    expect(await numberOf(second(read()))).toBe(3);
  });

  it('are kept apart by cluster and by the secret that they send, and are copies', async () => {
    const [reads, { read, count }] = [new SharedReads(), server()];
    const [a, b, c, other] = [begin(reads), begin(reads), begin(reads), begin(reads, 'us')];
    const as = (token) => read({ input: { token: new Secret(token) } });

    (await a(as('one'))).body.call = 'changed';

    expect(await numberOf(b(as('one')))).toBe(1);
    await Promise.all([c(as('two')), other(as('one')), b(read({ shared: false }))]);
    expect(count()).toBe(4);
  });

  it('do not include a refusal', async () => {
    const [reads, { read }] = [new SharedReads(), server([503])];
    const [first, second] = [begin(reads), begin(reads)];

    expect(await Promise.all([first(read()), second(read())])).toMatchObject([
      { status: 503 },
      { status: 200 },
    ]);
  });
});

describe('a read that a pass makes ahead', () => {
  it('answers one later call', async () => {
    const [ahead, { read }] = [new ReadAhead(), server()];
    ahead.start(send, (early) => early(read()));

    expect([await numberOf(ahead.call(send, read())), await numberOf(ahead.call(send, read()))]).toEqual([
      1, 2,
    ]);
  });

  it('is discarded by a write to its own kind, and kept over any other', async () => {
    const [ahead, { read, write }] = [new ReadAhead(), server()];
    const of = (kind) => ({ system: 'kube', target: kind, input: { kind: { kind } } });
    ahead.start(send, (early) => Promise.all([early(read(of('Secret'))), early(read(of('Role')))]));

    await ahead.call(send, write(of('Secret')));

    expect(await numberOf(ahead.call(send, read(of('Role'))))).toBe(2);
    expect(await numberOf(ahead.call(send, read(of('Secret'))))).toBe(4);
  });

  it('cannot write, and fails only the call that needs it', async () => {
    const [ahead, { read, write, count }] = [new ReadAhead(), server()];
    const failing = read({ run: () => Promise.reject(new Error('no answer')) });
    ahead.start(send, (early) => early(write()));
    ahead.start(send, (early) => early(failing));

    await ahead.settled();

    expect(count()).toBe(0);
    await expect(ahead.call(send, failing)).rejects.toThrow('no answer');
  });
});

it("wakes only the provisioner for its key's Secret", () => {
  const { interests } = watchesOf(declarations).find(({ kind }) => kind.kind === 'Secret');
  const owner = { apiVersion: 'coder.com/v1alpha1', kind: 'CoderProvisioner', name: 'ci', controller: true };
  const woken = (annotations) => {
    const metadata = { uid: '1', resourceVersion: '1', ownerReferences: [owner], annotations };
    const concerned = new Fingerprints(interests).concerned({ type: 'ADDED', object: { metadata } });
    return [...new Set(concerned.map(({ name }) => name))];
  };

  expect(woken({ 'outboard.dev/private': 'true' })).toEqual(['coder-provisioner']);
  expect(woken({})).toContain('coder-control-plane');
});
