import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
// Its `outboard` is the built package, found through the exports of package.json.
import '../../examples/tutorial/website.test.ts';

const read = (name) => readFileSync(`examples/tutorial/${name}`, 'utf8');

it('adds a kind in under 60 lines', () => {
  expect(['website.ts', 'cli.ts', 'handler.ts'].map(read).join('').split('\n').length).toBeLessThan(60);
});

it.each(['website.ts', 'cli.ts', 'handler.ts'])('shows %s as it is', (name) => {
  expect(readFileSync('docs/writing-an-operator.md', 'utf8')).toContain(read(name));
});
