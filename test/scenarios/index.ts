import { readdirSync } from 'node:fs';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';

const files = readdirSync(new URL('.', import.meta.url)).filter((name) => /^(?!index\.).*\.ts$/.test(name));

/** One per function: each file in this folder exports its `scenario`. */
export const scenarios: Scenario[] = await Promise.all(
  files.map(async (file) => (await import(/* @vite-ignore */ `./${file}`)).scenario),
);
