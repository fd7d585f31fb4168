import { isJsonObject, mapLeaves } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';

/** Anything shorter is as likely to be a word that the code uses as a secret. */
const MIN_SEARCHED = 10;

/** Turns secret handles into numbers, and back. Number 0 is for a handle that the reconciler made itself. */
export class Handles {
  readonly #numbers = new WeakMap<Secret, number>();
  readonly #byValue = new Map<string, number>();

  /** A JSON snapshot of a value that the pass received. */
  received(value: unknown): string | undefined {
    return stringify(value, (secret) => {
      const number = this.note(unseal(secret));
      this.#numbers.set(secret, number);
      return number;
    });
  }

  /** A JSON snapshot of a value that the pass sent. */
  sent(value: unknown): string | undefined {
    return stringify(value, (secret) => (this.note(unseal(secret)), this.#numbers.get(secret) ?? 0));
  }

  /** A recorded result, with stand-in handles. */
  revived(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.revived(item));
    if (!isJsonObject(value)) return value;
    if (typeof value.$secret !== 'number')
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.revived(item)]));
    const secret = new Secret(standIn(value.$secret));
    this.#numbers.set(secret, value.$secret);
    return secret;
  }

  note(value: Buffer): number {
    const id = value.toString('base64');
    const number = this.#byValue.get(id) ?? this.#byValue.size + 1;
    this.#byValue.set(id, number);
    return number;
  }

  /**
   * Replaces the secrets that also turn up as plain text or base64, as when one is copied into a ConfigMap.
   * Those within `names` stay: a Secret may hold the name of a namespace, and replay matches calls by name.
   */
  scrubbed<T>(value: T, names: string): T {
    const forms = [...this.#byValue].flatMap(([base64, number]) => {
      const text = Buffer.from(base64, 'base64').toString().trim();
      if (text.length < MIN_SEARCHED || names.includes(text)) return [];
      return [text, base64].map((form) => ({ form, number }));
    });
    forms.sort((a, b) => b.form.length - a.form.length);
    const scrub = (text: string): string =>
      forms.reduce((rest, { form, number }) => rest.replaceAll(form, standIn(number)), text);
    return mapLeaves(value, (leaf) => (typeof leaf === 'string' ? scrub(leaf) : leaf)) as T;
  }
}

const standIn = (number: number): string => `secret-${number}-removed`;

function stringify(value: unknown, numberOf: (secret: Secret) => number): string | undefined {
  // By the time that a replacer sees a handle, its `toJSON` has already run.
  return JSON.stringify(value, function (this: Record<string, unknown>, key, shown: unknown) {
    const original = this[key];
    return original instanceof Secret ? { $secret: numberOf(original) } : shown;
  });
}
