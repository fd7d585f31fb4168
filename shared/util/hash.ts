import { createHash } from 'node:crypto';

/** A number from 0 up to 1 that depends only on the text, for spreading names evenly. */
export const fractionOf = (text: string): number =>
  createHash('sha256').update(text).digest().readUInt32BE() / 2 ** 32;
