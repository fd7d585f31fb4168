import type { SecretReference } from '../../../config/fields.ts';
import { referencesIn } from '../../../config/lookup.ts';
import { MINUTE } from '../../../util/duration.ts';
import { readCredential } from './read.ts';

const MIN_KEEP_MS = 5 * MINUTE;
const MAX_KEEP_MS = 60 * MINUTE;
/** SSM answers 40 reads a second for the whole account. A larger fleet keeps values longer, to stay within that. */
const KEEP_MS_PER_CLUSTER = 3600;

interface Entry {
  value: Promise<string>;
  since: number;
  /** Between 0.5 and 1. Values that were read together do not expire together. */
  spread: number;
}

const isThrottled = (error: unknown): boolean =>
  error instanceof Error && error.cause instanceof Error && /Throttl/.test(error.cause.name);

/** Stored credentials, kept for some minutes: the stores throttle, and bill by the call. */
export class CredentialCache {
  readonly #entries = new Map<string, Entry>();
  readonly #fleetSize: () => number;
  readonly #read: typeof readCredential;

  constructor(fleetSize = (): number => 1, read = readCredential) {
    this.#read = read;
    this.#fleetSize = fleetSize;
  }

  read(reference: SecretReference, { fresh = false } = {}): Promise<string> {
    const key = JSON.stringify(reference);
    const kept = this.#entries.get(key);
    if (kept && !fresh && !this.#isOld(kept)) return kept.value;
    const value = this.#read(reference).catch((error: unknown) => {
      if (kept && isThrottled(error)) return kept.value;
      throw error;
    });
    const entry = { value, since: Date.now(), spread: 1 - Math.random() / 2 };
    this.#entries.set(key, entry);
    value.catch(() => this.#entries.get(key) === entry && this.#entries.delete(key));
    return value;
  }

  /** Drops every value that these settings refer to. */
  forget(settings: unknown): void {
    for (const reference of referencesIn(settings)) this.#entries.delete(JSON.stringify(reference));
  }

  #isOld({ since, spread }: Entry): boolean {
    const ageMs = Math.abs(Date.now() - since);
    return (
      ageMs > MIN_KEEP_MS && ageMs > spread * Math.min(this.#fleetSize() * KEEP_MS_PER_CLUSTER, MAX_KEEP_MS)
    );
  }
}
