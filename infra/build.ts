import { chmod, rm } from 'node:fs/promises';
import { build } from 'esbuild';
import { bundleOptions } from './bundle.ts';

await rm('dist', { recursive: true, force: true });
await build({
  ...bundleOptions,
  entryPoints: ['cli/main.ts'],
  outbase: '.',
  outdir: 'dist',
  format: 'esm',
  target: 'node20',
  // One lazy chunk per command: the forwarder never loads a reconciler.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);",
  },
});
await chmod('dist/cli/main.js', 0o755);
