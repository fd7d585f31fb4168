import type { DriftVerdict } from './provider.ts';

/** A reason for drift, with a message if it holds. */
export type DriftRule = [reason: string, message: string | false | undefined];

/** The verdict of the first rule that holds. */
export function firstDrift(rules: readonly DriftRule[]): DriftVerdict | undefined {
  const [reason, message] = rules.find((rule) => rule[1]) ?? [];
  return reason && message ? { type: 'drifted', reason, message } : undefined;
}
