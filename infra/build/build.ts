import { execFileSync } from 'node:child_process';
import { chmod, readFile, rm } from 'node:fs/promises';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { parse } from 'yaml';
import { bundleOptions, REQUIRE_IN_ESM } from './bundle.ts';

/** Importing a built-in runs all its lazy getters: for `node:http` that loads a whole fetch client. `require` does not. */
const requireBuiltins: Plugin = {
  name: 'require-builtins',
  setup(build) {
    build.onResolve({ filter: /^(node:)?[\w/]+$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

const modules = {
  format: 'esm',
  target: 'node20',
  // One lazy chunk per command: the forwarder never loads a reconciler.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  outbase: '.',
} satisfies BuildOptions;

const LIBRARY = ['index', 'lambda', 'serverless', 'testing', 'cli/with-operators'];
const { functions } = parse(await readFile('serverless.yml', 'utf8')) as {
  functions: Record<string, { handler: string }>;
};
/** A project deploys the built-in operators from these. */
const handlers = Object.entries(functions).map(([name, { handler }]) => ({
  in: handler.replace(/\.handler$/, '.ts'),
  out: `handlers/${name}`,
}));
const withTypes = process.argv.includes('--types');

const stale = withTypes ? ['dist'] : ['dist/cli', 'dist/chunks', 'dist/lib'];
await Promise.all(stale.map((path) => rm(path, { recursive: true, force: true })));
await Promise.all([
  build({
    ...bundleOptions,
    ...modules,
    entryPoints: ['cli/main.ts'],
    outdir: 'dist',
    // Only authors need these, and the image has none of them.
    external: [...bundleOptions.external, 'esbuild', 'prettier', 'json-schema-to-zod'],
    plugins: [requireBuiltins, ...bundleOptions.plugins],
    banner: { js: REQUIRE_IN_ESM },
  }),
  // Its dependencies stay outside, so that an operator's zod and ours are the same one.
  build({
    ...modules,
    entryPoints: [...LIBRARY.map((out) => ({ in: `${out}.ts`, out })), ...handlers],
    outdir: 'dist/lib',
    bundle: true,
    platform: 'node',
    packages: 'external',
    logLevel: 'warning',
  }),
  build({
    entryPoints: ['console/main.tsx', 'console/index.html', 'console/icon.svg'],
    outdir: 'dist/console',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
  }),
]);
await chmod('dist/cli/main.js', 0o755);

if (withTypes) {
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin', 'tsc');
  execFileSync(process.execPath, [tsc, '--project', 'infra/tsconfig.types.json'], { stdio: 'inherit' });
}
