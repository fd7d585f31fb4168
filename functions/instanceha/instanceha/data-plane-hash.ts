import { createHash } from 'node:crypto';
import { kinds, type Secrets } from '../../../shared/index.ts';

const DIGITS = '456789bcdf';

/** A Secret's hash as the data plane operator writes it into a NodeSet's status. It must match to the letter. */
export function dataPlaneHash(
  secrets: Secrets,
  { data = {}, type }: Pick<kinds.SecretObject, 'data' | 'type'>,
): string {
  const entries = Object.entries(data).sort(([a], [b]) => (a < b ? -1 : 1));
  const handles = entries.map(([, value]) => value);
  return secrets.derive('hash as the data plane does', handles, (...values) => {
    // Joined by hand: an object would put keys that look like numbers first.
    const fields = entries.map(([key], index) => `"${key}":"${values[index]?.toString('base64')}"`);
    const json = `{"data":{${fields.join(',')}},"type":${JSON.stringify(type)}}`;
    const decimal = createHash('sha256').update(json).digest().join('h');
    return `n${decimal.replace(/\d/g, (digit) => DIGITS.charAt(Number(digit)))}q`;
  });
}
