import fc from 'fast-check';
import { expect, it } from 'vitest';
import { statusProblems } from '../../sandbox/testkit/status-rules.ts';
import { passRequest, runPass } from '../../shared/controller/pass.ts';
import { pods } from '../../shared/kube/kinds.ts';
import { declareClusterLoop } from '../../shared/operator/declaration.ts';
import { defineClusterOperator } from '../../shared/operator/operator.ts';
import { combine, done, failed, stalled, wait } from '../../shared/operator/outcome.ts';
import { StatusDraft } from '../../shared/operator/status.ts';
import { readRecording, recordingText } from '../../shared/recording/format.ts';
import { recordPass } from '../../shared/recording/recorder.ts';
import { replay } from '../../shared/recording/replay.ts';
import { timerMs } from '../../shared/workqueue/timer.ts';

const STREAK = { failures: 1, repeats: 1 };
const timerOf = (outcome) => timerMs(outcome, STREAK, 0.5);
const ms = fc.integer({ min: 250, max: 250_000 });
const outcome = fc.oneof(
  fc.constant(done),
  ms.map((each) => wait(each, 'Waiting')),
  fc.option(ms, { nil: undefined }).map((each) => stalled('Stalled', '', each)),
  fc.constant(failed('Failed', '')),
);

it('combines to the worst outcome and the earliest timer, however the steps are grouped', () => {
  fc.assert(
    fc.property(fc.array(outcome), fc.array(outcome), (left, right) => {
      const all = [...left, ...right];
      const worst =
        ['failed', 'stalled', 'wait'].find((type) => all.some((each) => each.type === type)) ?? 'done';

      for (const combined of [combine(...all), combine(combine(...left), combine(...right))]) {
        expect(combined.type).toBe(worst);
        expect(timerOf(combined) ?? Infinity).toBe(Math.min(...all.map((each) => timerOf(each) ?? Infinity)));
      }
    }),
  );
});

it("does not let a failure's backoff put off a stall's recheck", () => {
  expect(
    timerMs(combine(failed('F', ''), stalled('S', '', 10_000)), { failures: 20, repeats: 20 }, 0.5),
  ).toBe(10_000);
});

it('is not Ready when one step stalls and another waits', () => {
  const status = new StatusDraft(undefined, 1, Date.now);

  status.summarize(combine(wait(5, 'Soon'), stalled('NeedsAPerson', 'fix it')));

  expect(status.find('Ready')).toMatchObject({ status: 'False', reason: 'NeedsAPerson' });
});

it('has the status checker refuse Ready while stalled', () => {
  const object = {
    kind: 'A',
    metadata: { name: 'a' },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  };

  expect(statusProblems(object, stalled('Broken', ''))).toEqual(['A /a is Ready while stalled with Broken']);
  expect(statusProblems(object, stalled('Paused', ''))).toEqual([]);
});

it('replays a recorded stall with its timers as identical', async () => {
  const loop = declareClusterLoop({ name: 'loop', family: 'test', description: '', kind: pods, watches: [] });
  const operator = defineClusterOperator(loop, async () =>
    combine(stalled('S', '', 10_000), wait(5, 'W', '', 50)),
  );
  const request = passRequest({ operator, key: { cluster: 'a' }, cause: 'test', settings: {}, world: {} });
  const { recording } = await recordPass(request, runPass);

  const read = readRecording(JSON.parse(recordingText(recording)), () => 'recording');

  expect(read.outcome).toMatchObject({ lookAgainMs: 10_000, withinMs: 5, slowingToMs: 50 });
  expect((await replay(read, [operator])).difference).toBeUndefined();
});
