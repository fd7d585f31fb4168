import { createHash } from 'node:crypto';

/** The same seed gives the same choices, on every machine. */
export function seededRandom(seed) {
  // A xorshift generator. The hash spreads seeds that are close together.
  let state = createHash('sha256').update(String(seed)).digest().readInt32BE() || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const between = (low, high) => low + Math.floor(next() * (high - low + 1));
  return {
    next,
    between,
    chance: (probability) => next() < probability,
    pick: (choices) => choices[between(0, choices.length - 1)],
  };
}
