import { createHash } from 'node:crypto';
import { canonical, mapLeaves } from '../util/json.ts';
import { Secret, unseal, type Text } from '../util/secret.ts';
import type { EffectRunner } from './runner.ts';

const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

/** Everything that a reconciler may learn from a secret. A recording keeps the answers, never the values. */
export class Secrets {
  readonly #runner: EffectRunner;

  constructor(runner: EffectRunner) {
    this.#runner = runner;
  }

  /**
   * Computes something from plain values. The result is recorded as it is, so it must be JSON
   * in which whatever is still secret is wrapped in a `Secret`. `compute` must not throw.
   */
  derive<const Inputs extends readonly Text[], T>(
    purpose: string,
    inputs: Inputs,
    compute: (...values: { -readonly [I in keyof Inputs]: Buffer }) => T,
  ): T {
    const run = (): T => compute(...(inputs.map(unseal) as { -readonly [I in keyof Inputs]: Buffer }));
    return this.#runner.compute({ source: 'secret', purpose, input: inputs, run });
  }

  /** A new random secret. `make` is the one place where a reconciler may use `node:crypto`'s randomness. */
  generate(purpose: string, make: () => string): Secret {
    return this.#runner.compute({ source: 'random', purpose, run: () => new Secret(make()) });
  }

  /** The same value, unless it is absent or empty. */
  usable(value: Secret | undefined): Secret | undefined {
    return value && this.derive('is usable', [value], (bytes) => bytes.length > 0) ? value : undefined;
  }

  /** Without surrounding white space or a byte-order mark, as editors and `echo` add; undefined if blank. */
  trimmed(value: Text | undefined): Secret | undefined {
    if (value === undefined) return undefined;
    return this.derive('trim', [value], (bytes) => {
      const text = bytes.toString().trim();
      return text ? new Secret(text) : undefined;
    });
  }

  equal(a: Text | undefined, b: Text | undefined): boolean {
    if (a === undefined || b === undefined) return a === b;
    return this.derive('compare', [a, b], (first, second) => first.equals(second));
  }

  /** A hex SHA-256 of JSON that may hold handles. The order of keys does not count. */
  digest(value: unknown): string {
    const plain = mapLeaves(canonical(value), (leaf) =>
      leaf instanceof Secret ? this.derive('digest', [leaf], sha256) : leaf,
    );
    return sha256(JSON.stringify(plain) ?? '');
  }
}
