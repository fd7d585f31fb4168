import { ensurePrograms, KUBERNETES } from '../../sandbox/programs.ts';

/** Once, before the test files start side by side. */
export async function setup() {
  await ensurePrograms(KUBERNETES);
}
