import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { declarations } from '../../functions/declarations.ts';

const read = (page) => readFileSync(page, 'utf8');
const docs = readdirSync('docs', { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('has no broken link', () => {
  const broken = ['README.md', 'CONTRIBUTING.md', ...docs].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );

  expect(broken).toEqual([]);
});

it('lists every page in the README, and every sweep in the settings', () => {
  const sweeps = declarations.flatMap((each) => each.sweeps.map(({ name }) => name));

  expect(docs.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
  expect(sweeps.filter((name) => !read('docs/configuration.md').includes(`\`${name}\``))).toEqual([]);
});

it.each(['index.ts', 'shared/index.ts', 'testing.ts', 'lambda.ts'])(
  'has each export of %s in the reference',
  (file) => {
    const lists = [...read(file).matchAll(/^export (?:type )?(?:\{([^}]*)\}|\* as (\w+))/gm)];
    const names = lists.flatMap(([, list, all]) => all ?? list.replaceAll('type ', '').match(/\w+/g));
    const code = read('docs/api.md')
      .match(/`[^`]+`/g)
      .join();

    expect(names).not.toEqual([]);
    expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(code))).toEqual([]);
  },
);

it('shows in the tutorial only code of the examples, which stay short', () => {
  const examples = readdirSync('examples', { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => read(join('examples', name)).replace(/\s+/g, ''));
  const blocks = [...read('docs/writing-an-operator.md').matchAll(/```ts\n([^`]*(?:`[^`]+)*?)```/g)].map(
    ([, code]) => code.replace(/\s+/g, ''),
  );
  const linesOf = (path) => read(`examples/${path}`).split('\n').length;

  expect(blocks.length).toBeGreaterThan(5);
  expect(blocks.filter((code) => !examples.some((each) => each.includes(code)))).toEqual([]);
  expect(linesOf('operators/bucket.ts')).toBeLessThan(100);
  expect(linesOf('project/operators/quota.ts')).toBeLessThan(30);
});
