import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';
import { expect, it, onTestFinished } from 'vitest';
import { groupBy } from '../../shared/util/collections.ts';
import { startProgram } from '../support/cli.ts';

const sourcesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => /\.(ts|js|cjs)$/.test(name))
    .map((name) => join(folder, name));
const matching = (folders, pattern) =>
  folders.flatMap(sourcesIn).filter((file) => pattern.test(readFileSync(file, 'utf8')));

it('has a lint rule that refuses each kind of wrong import', async () => {
  const wrong = [
    ['functions/coder/api/a.ts', 'functions/hetzner/api/b.ts'],
    ['functions/karpenter/cloud/a.ts', 'functions/hetzner/api/b.ts'],
    ['functions/karpenter/apis/a.ts', 'functions/karpenter/scheduling/b.ts'],
    ['functions/coder/common/a.ts', 'shared/controller/b.ts'],
    ['forwarder/a.ts', 'shared/operator/b.ts'],
    ['shared/util/a.ts', 'functions/b.ts'],
    ['shared/kube/a.ts', 'shared/effects/b.ts'],
    ['shared/config/a.ts', 'shared/unlisted/b.ts'],
    ['cli/input/a.ts', 'functions/hetzner/b.ts'],
    ['events/a.ts', 'shared/b.ts'],
  ];
  const cwd = mkdtempSync(join(tmpdir(), 'outboard-layout-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [from, to] of wrong) {
    for (const file of [from, to]) mkdirSync(join(cwd, dirname(file)), { recursive: true });
    writeFileSync(join(cwd, to), 'export type B = 1;');
    writeFileSync(
      join(cwd, from),
      `import type { B } from '${'../'.repeat(from.split('/').length - 1)}${to}';`,
    );
  }

  const args = ['--config', resolve('.dependency-cruiser.js'), '--output-type', 'json', ...readdirSync(cwd)];
  const { stdout } = await startProgram(resolve('node_modules/.bin/depcruise'), args, { cwd }).exited;

  expect(JSON.parse(stdout).summary.violations.map(({ from, to }) => [from, to])).toEqual(
    expect.arrayContaining(wrong),
  );
});

it('loads no reconciler with the descriptors', async () => {
  const lazy = {
    name: 'lazy',
    setup: (each) =>
      each.onResolve({ filter: /./ }, ({ kind }) =>
        kind === 'dynamic-import' ? { external: true } : undefined,
      ),
  };
  const options = {
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    write: false,
    metafile: true,
  };

  const { metafile } = await build({
    ...options,
    entryPoints: ['functions/descriptors.ts'],
    plugins: [lazy],
  });

  const loaded = Object.keys(metafile.inputs);
  expect(loaded).toContain('functions/coder/provisioner/declaration.ts');
  expect(loaded.filter((file) => /reconciler|shared\/controller|effects\/runner/.test(file))).toEqual([]);
});

it('lets no reconciler reach the world except through its context', () => {
  const direct =
    /Date\.now\(|new Date\(\)|Math\.random\(|(?<![.\w])fetch\(|process\.env|\bunseal\b|console\./;

  expect(matching(['functions'], direct).filter((file) => !file.startsWith('functions/heartbeat/'))).toEqual(
    [],
  );
});

it('names no operator in the framework, and no cloud in Karpenter', () => {
  expect(
    matching(['shared', 'forwarder', 'infra'], /\bcoder\b|hetzner|karpenter|instanceha|kube-bind/i),
  ).toEqual([]);
  expect(matching(['functions/karpenter'], /hetzner|\bhcloud/i)).toEqual([]);
});

it('has no folder of 25 files or more', () => {
  const files = ['cli', 'forwarder', 'functions', 'infra', 'sandbox', 'shared', 'test'].flatMap(sourcesIn);

  expect(
    [...groupBy(files, dirname)].filter(([, own]) => own.length >= 25).map(([folder]) => folder),
  ).toEqual([]);
});
