import { describe, expect, it } from 'vitest';
import { judgePasses, judgeSchedule } from '../../cli/fleet/round-trip-verdict.ts';
import { HOUR, MINUTE } from '../../shared/util/duration.ts';

const failures = (checks) => checks.filter(({ problem }) => problem).map(({ name }) => name);
const pass = (at, more) => ({ at, cause: 'ConfigMap outboard-round-trip changed', outcome: 'wait', ...more });
const timer = (at) => ({ at, cause: 'timer', outcome: 'done' });

describe('a round trip', () => {
  it('reports the delay of the pass and of the timer', () => {
    expect(judgePasses([timer(3700), pass(1400)], 1000)).toEqual([
      { name: 'event' },
      { name: 'pass', delayMs: 400, detail: '0.4 s after the change' },
      { name: 'timer', delayMs: 300, detail: '0.3 s late' },
    ]);
  });

  it.each([
    ['nothing has happened', [], 'event'],
    ['only an earlier run was answered', [timer(900), pass(500)], 'event'],
    ["only an earlier run's timer has fired", [timer(1100), pass(500)], 'event'],
    ['the pass could not read the cluster', [pass(1400, { outcome: 'stalled', message: 'refused' })], 'pass'],
    ['the timer is from before the pass', [pass(1400), timer(1100)], 'timer'],
  ])('fails when %s', (_, history, failed) => {
    expect(failures(judgePasses(history, 1000))).toEqual([failed]);
  });

  it.each([
    [MINUTE, []],
    [10 * MINUTE, ['schedule']],
    [undefined, ['schedule']],
  ])('judges the most frequent sweep, last fired %s ms ago', (agoMs, failed) => {
    const sweeps = [
      { name: 'resync', everyMs: HOUR },
      { name: 'entitlements', everyMs: 2 * MINUTE },
    ];
    const fired = { resync: HOUR, entitlements: agoMs && HOUR - agoMs };

    expect(failures(judgeSchedule(sweeps, (name) => fired[name], HOUR))).toEqual(failed);
  });
});
