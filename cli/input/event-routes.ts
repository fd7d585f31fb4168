import { matches } from '../../events/pattern.ts';
import { patternOf } from '../../shared/dispatch/watches.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { isJsonObject } from '../../shared/util/json.ts';
import type { SavedEvent } from './event-files.ts';

/** The functions that would get an event: by their rules, or by their schedules for a sweep. */
export function recipientsOf(
  { message, queue }: SavedEvent,
  declarations: readonly Declaration[],
): Declaration[] {
  const from = queue?.replace(/^outboard-[a-z0-9]+-|-dead$/g, '');
  const named = declarations.filter(({ name }) => name === from);
  return (named.length > 0 ? named : declarations).filter((declaration) => {
    if ('detail-type' in message) return matches(patternOf(declaration), message);
    const sweep = isJsonObject(message.fanOut) ? message.fanOut.sweep : message.sweep;
    if (sweep !== undefined) return declaration.sweeps.some(({ name }) => name === sweep);
    if (!isJsonObject(message.key)) return true;
    // A key does not name its kind. Sending it to the wrong function is harmless: that function finds no such
    // object.
    const { keyedBy, kind } = declaration;
    const { name, namespace } = message.key;
    return name ? keyedBy === 'object' && kind.namespaced === !!namespace : keyedBy === 'cluster';
  });
}
