import { SKEW_MS } from './schedule.ts';

// Each check takes a schedule that has run, and returns what went wrong in it. A wipe excuses only what it can cause.

const attemptsOn = (schedule, name) => schedule.attempts.filter((each) => each.name === name);
const passesOf = (schedule) => schedule.attempts.filter((each) => each.startedAt !== undefined);
const wipedBetween = ({ wipes }, from, to) => wipes.some((at) => at >= from && at <= to);

export const overlaps = (schedule) =>
  passesOf(schedule).flatMap((first, index, all) =>
    all
      .slice(index + 1)
      .filter((second) => second.name === first.name)
      .filter((second) => second.startedAt < first.endedAt && first.startedAt < second.endedAt)
      .filter((second) => !wipedBetween(schedule, first.acquiredAt, second.acquiredAt))
      .map((second) => `two passes over ${first.name} ran at ${second.startedAt} ms`),
  );

export const lostWakeUps = (schedule) =>
  schedule.objects
    .filter(
      ({ name, edited }) =>
        edited > 0 && !attemptsOn(schedule, name).some((each) => each.outcome && each.saw === edited),
    )
    .map(({ name }) => `no finished pass saw the last edit of ${name}`);

export const needlessPasses = (schedule) => [
  ...(schedule.quiet ? [] : ['the queue never went quiet']),
  ...passesOf(schedule).flatMap(({ name, writer, firstReadAt, acquiredAt }) => {
    const released = (each) =>
      each.releasedAt < acquiredAt &&
      !wipedBetween(schedule, Math.min(each.acquiredAt, firstReadAt), acquiredAt);
    if (writer && released(writer)) return [`an echo caused a pass over ${name} at ${acquiredAt} ms`];
    const covered = attemptsOn(schedule, name).some(
      (each) => each.acquiredAt > firstReadAt && released(each),
    );
    return covered
      ? [`the pass over ${name} at ${acquiredAt} ms was for a message that another had covered`]
      : [];
  }),
];

export const timerFaults = (schedule) => [
  ...schedule.objects
    .filter(
      ({ name, edited }) =>
        edited > 0 &&
        !attemptsOn(schedule, name).some((each) => each.saw === edited && each.outcome?.type === 'done'),
    )
    .map(({ name }) => `${name} was left waiting with no timer`),
  ...passesOf(schedule)
    .filter(
      ({ timer, startedAt }) =>
        timer?.outcome && startedAt + 2 * SKEW_MS < timer.endedAt + leastWaitMs(schedule, timer),
    )
    .map(({ name, startedAt }) => `a timer of ${name} fired early, at ${startedAt} ms`),
  ...passesOf(schedule)
    .filter(
      ({ outcome, timerDueAt, endedAt }) =>
        outcome?.type === 'failed' && timerDueAt - endedAt > 300_000 + SKEW_MS,
    )
    .map(({ name }) => `${name} backed off for more than five minutes`),
];

function leastWaitMs(schedule, pass) {
  if (pass.outcome.type === 'wait') return pass.outcome.ms;
  const before = attemptsOn(schedule, pass.name).filter(
    (each) => each.releasedAt <= pass.acquiredAt && !wipedBetween(schedule, each.invokedAt, pass.acquiredAt),
  );
  // An attempt without an outcome found a lease abandoned, which counts as a failure.
  const streak =
    before.length - 1 - before.findLastIndex(({ outcome }) => outcome && outcome.type !== 'failed');
  return Math.max(Math.min(250 * 2 ** streak, 300_000) * 0.8, pass.retryAfterMs);
}
