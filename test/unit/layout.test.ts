import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { expect, it } from 'vitest';

/** What each folder may import, beyond itself. The table in docs/architecture.md says the same. */
const ALLOWED = {
  events: /^$/,
  shared: /^events\//,
  functions: /^(shared|events)\//,
  forwarder: /^(events|shared\/kube)\//,
  // Declarations, and the part of shared/ that they and the configuration are made of. Never a reconciler.
  infra: /^(events|shared)\/|^functions\/declarations\.ts$|^package\.json$/,
  sandbox: /^shared\//,
  cli: /^(?!test\/)/,
};

const sourcesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => /\.(ts|js|cjs)$/.test(name))
    .map((name) => join(folder, name));

const IMPORT = /(?:^(?:import|export)( type)?\b[^;']*?from |^import |\bimport\(|\brequire\()'(\.[^']*)'/gm;

const importsOf = (file, text = readFileSync(file, 'utf8')) =>
  [...text.matchAll(IMPORT)].map(([, typeOnly, path]) => ({
    typeOnly,
    target: normalize(join(dirname(file), path)),
  }));

function mayImport(file, target) {
  const [folder, family] = file.split('/');
  const inFamily = folder === 'functions' && !family.endsWith('.ts');
  return target.startsWith(inFamily ? `functions/${family}/` : `${folder}/`) || ALLOWED[folder].test(target);
}

const violations = (file, text) =>
  importsOf(file, text)
    .filter(({ target }) => !mayImport(file, target))
    .map(({ target }) => `${file} imports ${target}`);

it('keeps imports pointing one way', () => {
  expect(
    Object.keys(ALLOWED)
      .flatMap(sourcesIn)
      .flatMap((file) => violations(file)),
  ).toEqual([]);
});

it.each([
  ['functions/coder/a.ts', "import { b } from '../hetzner/b.ts';"],
  ['forwarder/a.ts', "import type {\n  B,\n} from '../shared/runtime/b.ts';"],
  ['shared/a.ts', "const b = await import('../functions/b.ts');"],
  ['events/a.ts', "export * from '../shared/b.ts';"],
])('would refuse a wrong import in %s', (file, text) => {
  expect(violations(file, text)).toHaveLength(1);
});

it('loads no reconciler with the declarations', () => {
  const loaded = new Set(['functions/declarations.ts']);
  for (const file of loaded)
    for (const { typeOnly, target } of importsOf(file)) if (!typeOnly) loaded.add(target);

  expect([...loaded]).toContain('functions/coder/provisioner/declaration.ts');
  expect([...loaded].filter((file) => /reconciler|runtime\/(pass|seam)\.ts/.test(file))).toEqual([]);
});

it('lets no reconciler around the seam', () => {
  const around =
    /Date\.now\(|new Date\(\)|Math\.random\(|(?<![.\w])fetch\(|process\.env|\bunseal\b|console\./;

  expect(sourcesIn('functions').filter((file) => around.test(readFileSync(file, 'utf8')))).toEqual([]);
});
