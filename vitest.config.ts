import { defineConfig } from 'vitest/config';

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
    maxWorkers: 2,
    projects: [
      { test: project('unit') },
      { test: { ...project('cluster'), globalSetup } },
      { test: { ...project('package'), globalSetup } },
    ],
  },
});
