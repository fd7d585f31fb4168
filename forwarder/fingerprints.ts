import { createHash } from 'node:crypto';
import type { Interest, WatchEvent } from '../shared/kube/watch.ts';

const MAX_OBJECTS = 10_000;

/**
 * Remembers a digest of each function's view of an object. Forgetting an object costs one extra event. But no event
 * is sent when a forgotten object's view becomes undefined, so a view that needs that event must never be
 * undefined.
 */
export class Fingerprints {
  readonly #interests: readonly Interest[];
  /** By UID: one digest per interest, empty where the object does not matter. */
  readonly #seen = new Map<string, string>();

  constructor(interests: readonly Interest[]) {
    this.#interests = interests;
  }

  /** The interests for which this change matters. */
  concerned({ type, object }: WatchEvent): Interest[] {
    const { uid } = object.metadata;
    const before = this.#seen.get(uid)?.split(',') ?? [];
    const now = this.#interests.map((interest) => (interest.view ? digest(interest, object) : ''));

    this.#seen.delete(uid);
    if (type !== 'DELETED' && now.some(Boolean)) this.#seen.set(uid, now.join(','));
    if (this.#seen.size > MAX_OBJECTS) this.#seen.delete(this.#seen.keys().next().value ?? '');

    return this.#interests.filter((interest, index) => {
      const [was = '', is = ''] = [before[index], now[index]];
      if (isIgnored(interest, object)) return false;
      return !interest.view || was !== is || (type === 'DELETED' && is !== '');
    });
  }

  /** After a gap an object may have changed and changed back, with a pass in between. */
  clear(): void {
    this.#seen.clear();
  }
}

function digest(interest: Interest, object: WatchEvent['object']): string {
  let view: unknown;
  try {
    view = interest.view?.(object);
  } catch {
    // An object of an unexpected shape must not stop the watch; let the function judge it.
    view = object.metadata.resourceVersion;
  }
  return view === undefined
    ? ''
    : createHash('sha256').update(JSON.stringify(view)).digest('base64').slice(0, 12);
}

function isIgnored(interest: Interest, object: WatchEvent['object']): boolean {
  try {
    return interest.ignores?.(object) ?? false;
  } catch {
    return false;
  }
}
