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
