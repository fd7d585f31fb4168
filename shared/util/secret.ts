import { inspect } from 'node:util';

const values = new WeakMap<Secret, Buffer>();
const HIDDEN = '[secret]';

/** An opaque handle. Logged, serialised or interpolated, it shows only `[secret]`. */
export class Secret {
  /** Never set: it keeps other objects from passing for a handle. */
  declare protected readonly opaque: never;

  constructor(value: string | Uint8Array) {
    values.set(this, Buffer.from(value));
  }

  toString(): string {
    return HIDDEN;
  }

  toJSON(): string {
    return HIDDEN;
  }

  [inspect.custom](): string {
    return HIDDEN;
  }
}

/** A field of an object that may or may not hold a secret, such as the value of an environment variable. */
export type Text = string | Secret;

/** Only for the runtime. Reconcilers use `secrets.derive`, and operations use `io.reveal`. */
export function unseal(text: Text): Buffer {
  return typeof text === 'string' ? Buffer.from(text) : (values.get(text) ?? Buffer.alloc(0));
}
