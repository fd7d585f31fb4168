import { defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/slow-first.ts';

const project = (name: string, folder = name) => ({
  name,
  include: [`test/${folder}/**/*.test.ts`],
  // Loading the Kubernetes and AWS clients takes seconds, so a worker does it once and not for each file.
  isolate: false,
  experimental: { fsModuleCache: true },
  setupFiles: ['test/support/isolate.ts'],
  testTimeout: 180_000,
  hookTimeout: 240_000,
  expect: { poll: { timeout: 60_000, interval: 100 } },
});
const STACK = 'test/compat/stack.test.ts';
const globalSetup = ['test/support/install.ts'];

export default defineConfig({
  test: {
    // More than the cores of a small machine, because much of a cluster test is waiting.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: project('unit') },
      { test: { ...project('fake-cloud', 'unit/karpenter'), env: { OUTBOARD_TEST_CLOUD: 'fake' } } },
      // Packaging a whole stack is slow, so it runs with the other packaging tests.
      { test: { ...project('compat'), exclude: [STACK] } },
      { test: { ...project('package'), include: ['test/package/*.test.ts', STACK], globalSetup } },
      ...['cluster', 'slow'].map((name) => ({ test: { ...project(name), globalSetup } })),
    ],
  },
});
