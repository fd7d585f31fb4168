import { MINUTE } from '../../../shared/index.ts';
import { workloadOf } from '../apis/workloads.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';
import type { Blocker } from './blocker.ts';
import { priceOf, savingOf, type Command } from './command.ts';

// A replacement pays for the old and the new servers at once, and throws away the rest of their paid hour. It earns
// that back only if the workloads stay as they are, and the best guess is that they will for as long as they have.

/** What a replacement costs, as time at the price of the old nodes. */
const COST_MS = 15 * MINUTE;
/** A node that has lasted a day is expected to be needed for another hour, however often its pods change. */
const AGE_SHARE = 1 / 24;

const latestOf = (objects: readonly { metadata: { creationTimestamp: string } }[]): number =>
  objects.reduce((latest, { metadata }) => Math.max(latest, Date.parse(metadata.creationTimestamp)), 0);

/** Whether the workloads have changed too lately for this replacement to earn back its cost. */
export function paysBackTooLate(
  { keepPaidHour, pods, nowMs }: Snapshot,
  command: Command,
): Blocker | undefined {
  const { candidates, replacements } = command;
  if (!keepPaidHour || replacements.length === 0) return undefined;
  const paybackMs = (COST_MS * priceOf(candidates)) / savingOf(command);
  const workloads = new Set(candidates.flatMap((each) => each.pods.map(workloadOf)));
  const untilMs = Math.min(
    latestOf(pods.filter((pod) => workloads.has(workloadOf(pod)))) + paybackMs,
    latestOf(candidates.map(({ claim }) => claim)) + paybackMs / AGE_SHARE,
  );
  if (untilMs <= nowMs) return undefined;
  const message = `a cheaper replacement would take ${Math.ceil(paybackMs / MINUTE)} minutes to pay for itself, and its workloads have had a new pod more lately than that`;
  return { type: 'NoSaving', message, untilMs };
}
