import { OutboardError } from '../errors.ts';
import type { SecretReference } from './fields.ts';

/** Reads the value behind a reference in `outboard.yaml`. The AWS clients load only if one is needed. */
export async function readCredential(reference: SecretReference): Promise<string> {
  if (!('env' in reference)) return (await import('../aws/credentials.ts')).readStoredCredential(reference);
  const value = process.env[reference.env]?.trim();
  if (!value) throw new OutboardError(`the environment variable ${reference.env} is not set; export it`);
  return value;
}
