import type { SecretReference } from '../../../config/fields.ts';
import { OutboardError } from '../../../util/errors.ts';

/** Reads the value behind a reference in `outboard.yaml`. The AWS clients load only if one is needed. */
export async function readCredential(reference: SecretReference): Promise<string> {
  if (!('env' in reference)) return (await import('./stored.ts')).readStoredCredential(reference);
  const value = process.env[reference.env]?.trim();
  if (!value) throw new OutboardError(`the environment variable ${reference.env} is not set; export it`);
  return value;
}
