import { outcomeOf, type PassOf } from '../../../shared/index.ts';
import type { ContainerView } from './container.ts';
import { readDatabaseUrl } from './database.ts';
import type { controlPlane } from './declaration.ts';

export const DATABASE_RESOLVED = 'DatabaseSecretResolved';

const FIELD = 'spec.database.connectionSecretRef';

/** Whether `spec.database` leads to a URL, with the Go operator's reasons. It connects to nothing. */
export async function reportDatabaseSecret(
  pass: PassOf<typeof controlPlane>,
  container: ContainerView,
): Promise<void> {
  const { object, status, secrets } = pass;
  const ref = object.spec.database?.connectionSecretRef;
  if (!ref) return status.drop(DATABASE_RESOLVED);
  const [name, key] = [ref.name.trim(), ref.key?.trim() ?? ''];
  const refuse = (reason: string, problem: string): void =>
    status.condition(DATABASE_RESOLVED, false, reason, `${FIELD}: ${problem}`);

  const entries = await container.entries({ kind: 'Secret', name });
  if (!entries) return refuse('SecretNotFound', `Secret ${name} does not exist`);
  if (!Object.hasOwn(entries, key)) return refuse('KeyNotFound', `Secret ${name} has no entry "${key}"`);
  if (!secrets.trimmed(entries[key])) return refuse('EmptyValue', `"${key}" in Secret ${name} is empty`);
  try {
    await readDatabaseUrl(pass, container);
  } catch (error) {
    const { reason, message } = outcomeOf(error);
    if (reason !== 'DatabaseURLInvalid') throw error;
    return refuse('InvalidURL', `"${key}" in Secret ${name} is not usable as ${message}`);
  }
  status.condition(DATABASE_RESOLVED, true, 'Resolved');
}
