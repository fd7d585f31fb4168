import { ensurePrograms, KUBERNETES } from '../../sandbox/control-plane/programs.ts';

/** Once, before the test files start side by side. */
export async function setup() {
  await ensurePrograms(KUBERNETES);
}
