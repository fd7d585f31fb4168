import { beforeEach, describe, expect, it } from 'vitest';
import { combine, done, failed, stalled, wait } from '../../../shared/operator/outcome.ts';
import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import { backoffMs, timerMs } from '../../../shared/workqueue/timer.ts';
import { change, never, Stepper } from '../../simulation/stepper.ts';

let queue;
beforeEach(() => {
  queue = new Stepper();
});
const ending = (outcome, rest) => ({ pass: () => ({ outcome, ...rest }) });
const causes = () => queue.passes.map(({ cause }) => cause);
const gapsMs = () => queue.passes.slice(1).map(({ at }, index) => at - queue.passes[index].at);

describe('echoes', () => {
  it('an echo that arrives before its pass has released causes no pass', async () => {
    const end = await queue.begin(change('uid@1'));
    expect(await queue.handle(change('uid@2'))).toBe('put-back');
    await end({ echoes: ['uid@2'] });
    await queue.advance(HOUR);
    expect(queue.passes).toHaveLength(1);
  });

  it('an echo that arrives after a later pass, which wrote nothing, causes no pass', async () => {
    await queue.handle(change('uid@1'), ending(done, { echoes: ['uid@2'] }));
    await queue.handle(change());
    expect(await queue.handle(change('uid@2'))).toBe('needless');
    expect(await queue.handle(change('uid@3'))).toBe('passed');
  });
});

describe('leases', () => {
  it('a change gets its pass when the holder dies and its own message is already deleted', async () => {
    const twice = change('uid@1');
    await queue.handle(twice);
    await queue.begin(twice);
    await queue.handle({ ...change('uid@2'), cause: 'edit' });
    await queue.advance(HOUR);
    expect(queue.passes).toHaveLength(3);
    expect(await queue.lease()).toMatchObject({ until: 0, failures: 0 });
  });

  it('an acquire whose reply was lost runs its pass at once', async () => {
    const update = async (write, step) => (step === 'acquire' && (await write()), write());
    expect(await queue.handle(change(), { update })).toBe('passed');
    expect(queue.passes).toHaveLength(1);
    expect(queue.queued).toEqual([]);
  });

  it("a release that is repeated leaves the next holder's lease intact and counts its failure once", async () => {
    const update = async (write, step) => {
      if (step === 'release') await write().then(() => queue.begin(change()));
      return write();
    };
    await queue.handle(change(), { ...ending(failed('Broken', '')), update });
    expect(await queue.lease()).toMatchObject({
      started: 2,
      finished: 1,
      failures: 1,
      until: queue.now + 65_000,
    });
  });

  it('a message that was put back waits for a pass that finishes, not one that starts', async () => {
    const end = await queue.begin(change());
    await queue.handle(change());
    await end();
    await queue.begin(change());
    await queue.advance(HOUR);
    expect(queue.passes).toHaveLength(3);
  });

  it('fifty messages that arrive during one pass and return during the next cause no third', async () => {
    const endFirst = await queue.begin(change());
    for (let index = 0; index < 50; index++) await queue.handle(change(`uid@${index}`));
    await endFirst();
    const endSecond = await queue.begin(queue.next());
    await queue.advance(20_000);
    expect(queue.queued).toHaveLength(49);
    await endSecond();
    await queue.advance(HOUR);
    expect(queue.passes).toHaveLength(2);
    expect(queue.queued).toEqual([]);
  });

  it('a busy key puts a message back for 1, 2, 4, then 8 s', async () => {
    await queue.begin(change());
    const delays = [];
    for (let message = change(); delays.length < 5; message = queue.next()) {
      await queue.handle(message);
      delays.push(queue.queued[0].due - queue.now);
    }
    expect(delays).toEqual([1000, 2000, 4000, 8000, 8000]);
  });

  it('a key that kills every invocation backs off, and its sweeps do not pile up', async () => {
    let mostQueued = 0;
    for (let sweeps = 0; sweeps < 90; sweeps++) {
      await queue.attempt(change(), { pass: never });
      await queue.advance(2 * MINUTE, { pass: never });
      mostQueued = Math.max(mostQueued, queue.queued.length);
    }
    expect(mostQueued).toBeLessThanOrEqual(5);
    const { due, history } = await queue.lease();
    expect(history[0].reason).toBe('Interrupted');
    expect(due - history[0].at).toBe(5 * MINUTE);
  });

  it('a wipe in mid-pass loses neither a change nor a timer, though passes may overlap', async () => {
    const end = await queue.begin(change());
    await queue.handle({ ...change(), cause: 'before the wipe' });
    queue.wipe();
    expect(await queue.handle({ ...change(), cause: 'after the wipe' })).toBe('passed');
    await end({ outcome: wait(MINUTE, 'NotYet') });
    await queue.advance(HOUR, ending(wait(MINUTE, 'NotYet')));
    expect(causes().slice(0, 4)).toEqual(['change', 'after the wipe', 'before the wipe', 'timer']);
  });

  it('an item that is never released still expires', async () => {
    await queue.begin(change());
    queue.table.removeExpired(queue.now + 24 * HOUR);
    expect((await queue.lease()).started).toBe(1);
    queue.table.removeExpired(queue.now + 8 * 24 * HOUR);
    expect((await queue.lease()).started).toBe(0);
  });
});

describe('timers', () => {
  it.each([
    ['before', (write, step) => (step === 'release' ? never() : write())],
    ['just after', (write, step) => (step === 'release' ? write().then(never) : write())],
  ])('a timer fires when the function dies %s the release', async (_, update) => {
    await queue.attempt(change(), { ...ending(wait(5000, 'NotYet')), update });
    await queue.advance(HOUR);
    expect(causes()).toEqual(['change', 'timer']);
  });

  it('a timer that arrives while its own pass holds the lease gets its pass', async () => {
    const update = async (write, step) => (step === 'release' && (await queue.advance(3000)), write());
    await queue.handle(change(), { ...ending(wait(1000, 'NotYet')), update });
    expect(queue.queued[0].message.tries).toBeGreaterThan(0);
    await queue.advance(HOUR);
    expect(causes()).toEqual(['change', 'timer']);
  });

  it('a timer that arrives after a wipe gets its pass, on time', async () => {
    await queue.handle(change(), ending(wait(30_000, 'NotYet')));
    queue.wipe();
    await queue.advance(HOUR);
    expect(gapsMs()).toEqual([30_000]);
  });

  it('a timer set two hours ahead gets its pass then, and not before', async () => {
    await queue.handle(change(), ending(wait(2 * HOUR, 'NotYet')));
    await queue.advance(3 * HOUR);
    expect(gapsMs()).toEqual([2 * HOUR]);
  });

  it("Retry-After in an event's pass replaces a timer that was due sooner", async () => {
    await queue.handle(change(), ending(wait(2000, 'NotYet')));
    await queue.handle(change(), ending(failed('RateLimited', ''), { retryAfterMs: MINUTE }));
    await queue.advance(HOUR);
    expect(gapsMs()).toEqual([0, MINUTE]);
  });

  it('failures back off to five minutes, and a success starts them again', async () => {
    await queue.handle(change(), ending(failed('Broken', '')));
    await queue.advance(20 * MINUTE, ending(failed('Broken', '')));
    expect(gapsMs().map((ms) => ms / 1000)).toEqual([1, 1, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    await queue.handle(change());
    expect(await queue.lease()).toMatchObject({ failures: 0, failingSince: 0, due: 0 });
  });

  it('jitter stays within 250 ms and five minutes', () => {
    expect([backoffMs(1, 0), backoffMs(3, 0), backoffMs(3, 1), backoffMs(5000, 1)]).toEqual([
      250, 800, 1200, 300_000,
    ]);
  });

  it('a stall sets no timer', async () => {
    await queue.handle(change(), ending(stalled('InvalidSpec', '')));
    expect(queue.queued).toEqual([]);
  });

  it.each([NaN, Infinity])('a wait of %d ms becomes five minutes', async (ms) => {
    await queue.handle(change(), ending(wait(ms, 'NotYet')));
    await queue.advance(HOUR);
    expect(gapsMs()).toEqual([5 * MINUTE]);
  });

  it.each([
    ['backoff', [failed('Broken', ''), wait(10_000, 'Due')]],
    ['slowing down', [wait(1000, 'Starting', '', HOUR), wait(10_000, 'Due')]],
    ['a second failure', [failed('Broken', ''), combine(failed('Too', ''), wait(10_000, 'Due'))]],
  ])('%s does not put off what another step has due', (_, outcomes) => {
    expect(timerMs(combine(...outcomes), { failures: 20, repeats: 20 }, 0.5)).toBe(10_000);
  });
});

it('the history folds passes that end alike, and stays small', async () => {
  for (let index = 0; index < 3; index++) await queue.handle(change());
  expect((await queue.lease()).history).toMatchObject([{ outcome: 'done', times: 3 }]);
  const changes = Array(50).fill('x'.repeat(500));
  for (let index = 0; index < 20; index++) await queue.handle(change(), ending(done, { changes }));
  const { history } = await queue.lease();
  expect(history[0].changes.at(-1)).toBe('and 42 more');
  expect(JSON.stringify(history).length).toBeLessThanOrEqual(2000);
});
