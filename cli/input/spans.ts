import { parseDuration } from '../../shared/util/duration.ts';
import { InputError } from '../../shared/util/errors.ts';

/** A duration as people type it after a flag. Unlike those in Kubernetes, it may have days. */
export function parseSpan(flag: string, text: string): number {
  const ms = parseDuration(text.replace(/^(\d+(?:\.\d+)?)d/, (_, days: string) => `${Number(days) * 24}h`));
  if (ms === undefined || ms < 0)
    throw new InputError(`${flag} must be a time span with a unit, such as 30m, 1h or 2d`);
  return ms;
}
