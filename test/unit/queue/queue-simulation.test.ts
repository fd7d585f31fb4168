import { beforeAll, describe, expect, it } from 'vitest';
import { lostWakeUps, needlessPasses, overlaps, timerFaults } from '../../simulation/guarantees.ts';
import { Schedule } from '../../simulation/schedule.ts';

const SCHEDULES = Number(process.env.OUTBOARD_SCHEDULES ?? 1000);

describe(`${SCHEDULES} seeded schedules of the queue`, () => {
  const schedules = [];
  const problems = (check) =>
    schedules.flatMap((schedule) => check(schedule).map((problem) => `seed ${schedule.seed}: ${problem}`));
  beforeAll(async () => {
    for (let seed = 1; seed <= SCHEDULES; seed++) schedules.push(await new Schedule(seed).run());
  }, 600_000);

  it('meet duplicates, delay, lost replies, wipes and a death at each step', () => {
    const calls = ['read', 'acquire', 'send', 'release'];
    expect([...new Set(schedules.flatMap(({ struck }) => [...struck]))].sort()).toEqual(
      [
        ...calls.flatMap((call) => [`death before ${call}`, `death after ${call}`, `lost reply to ${call}`]),
        ...'death in the pass,death before acknowledge,duplicate,delay,slow call,error,wipe'.split(','),
      ].sort(),
    );
  });

  it('guarantee 2: one pass per key at a time', () => expect(problems(overlaps)).toEqual([]));
  it('guarantee 3: no lost wake-up', () => expect(problems(lostWakeUps)).toEqual([]));
  it('guarantee 4: coalescing', () => expect(problems(needlessPasses)).toEqual([]));
  it('guarantee 5: timers and backoff', () => expect(problems(timerFaults)).toEqual([]));
});

describe('the simulation fails', () => {
  const reading = (alter) => (worker) => ({
    ...worker,
    table: { ...worker.table, get: async (id) => ({ ...(await worker.table.get(id)), ...alter }) },
  });
  const sending = (alter) => (worker) => {
    const send = async ([outgoing]) => {
      const message = alter(JSON.parse(outgoing.body));
      if (message) await worker.queue.send([{ ...outgoing, body: JSON.stringify(message) }]);
    };
    return { ...worker, queue: { ...worker.queue, send } };
  };
  const unconditional = (worker) => ({
    ...worker,
    table: { ...worker.table, update: (id, fields) => worker.table.update(id, fields) },
  });

  it.each([
    [
      'guarantee 2 when the lease is taken out',
      overlaps,
      (worker) => unconditional(reading({ until: 0 })(worker)),
    ],
    ['guarantee 2 when the lease is taken without a condition', overlaps, unconditional],
    ['guarantee 3 when a busy key drops its message', lostWakeUps, sending((each) => !each.tries && each)],
    ['guarantee 4 when echoes are forgotten', needlessPasses, reading({ echoes: '' })],
    ['guarantee 4 when finished passes are forgotten', needlessPasses, reading({ finished: 0 })],
    ['guarantee 5 when timers are dropped', timerFaults, sending((each) => !each.at && each)],
    [
      'guarantee 5 when a long timer loses its time',
      timerFaults,
      sending((each) => ({ ...each, at: undefined })),
    ],
    ['guarantee 5 when failures are not counted', timerFaults, reading({ failures: 0 })],
  ])('%s', async (_, check, sabotage) => {
    let problems = [];
    for (let seed = 1; seed <= 1000 && problems.length === 0; seed++)
      problems = check(await new Schedule(seed, sabotage).run());
    expect(problems).not.toEqual([]);
  });
});
