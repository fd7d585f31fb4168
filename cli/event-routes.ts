import { matches } from '../events/pattern.ts';
import { isFields } from '../shared/json.ts';
import type { Declaration } from '../shared/runtime/declaration.ts';
import { patternOf } from '../shared/runtime/watches.ts';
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
    const sweep = isFields(message.fanOut) ? message.fanOut.sweep : message.sweep;
    if (sweep !== undefined) return declaration.sweeps.some(({ name }) => name === sweep);
    if (!isFields(message.key)) return true;
    // Only its queue says which kind a key is of. The wrong function finds no such object, and that is all.
    const { keyedBy, kind } = declaration;
    const { name, namespace } = message.key;
    return name ? keyedBy === 'object' && kind.namespaced === !!namespace : keyedBy === 'cluster';
  });
}
