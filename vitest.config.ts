import { defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/slow-first.ts';

const project = (name: string) => ({
  name,
  include: [`test/${name}/**/*.test.ts`],
  setupFiles: ['test/support/isolate.ts'],
  testTimeout: 180_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 60_000, interval: 100 } },
});
const globalSetup = ['test/support/install.ts'];

export default defineConfig({
  test: {
    // More than the cores of a small machine: much of a cluster test is waiting.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: project('unit') },
      { test: project('compat') },
      { test: { ...project('cluster'), globalSetup } },
      { test: { ...project('package'), globalSetup } },
    ],
  },
});
