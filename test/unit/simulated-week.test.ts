import { expect, it } from 'vitest';
import { HOUR } from '../../shared/util/duration.ts';
import { KARPENTER_RULES, OUR_RULES, simulate } from '../simulation/week/simulate.ts';
import { traceOf } from '../simulation/week/traces.ts';

// The benchmark's week is too long for CI. Its first hours show that it still runs on the autoscaler's steps.
it('buys fewer servers for cron jobs, and pays less, when it keeps the paid hour', async () => {
  const morning = (rules) => simulate(traceOf('cron jobs'), rules, { lengthMs: 6 * HOUR });
  const [ours, baseline] = [await morning(OUR_RULES), await morning(KARPENTER_RULES)];

  expect(ours.servers).toBeLessThan(baseline.servers);
  expect(ours.bill).toBeLessThan(baseline.bill);
  expect(ours.bill).toBeGreaterThan(ours.bound);
});
