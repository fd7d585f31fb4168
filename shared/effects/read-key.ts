import { createHash } from 'node:crypto';
import { mapLeaves } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';
import type { Operation } from './operation.ts';

const digested = (leaf: unknown): unknown =>
  leaf instanceof Secret ? createHash('sha256').update(unseal(leaf)).digest('base64') : leaf;

/** The same for two reads that would get the same answer, so it covers the secrets that they send. */
export const readKey = ({ system, target, input }: Operation<unknown>): string =>
  `${system} ${target} ${JSON.stringify(mapLeaves(input, digested))}`;
