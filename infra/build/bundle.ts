import { rm } from 'node:fs/promises';
import { build, type BuildOptions, type Plugin, type StdinOptions } from 'esbuild';
import type { Packaged } from '../../shared/platform/aws/lambda/packaged.ts';

/**
 * `KubeConfig` imports every generated API class for `makeApiClient`, and node-fetch for `applyToFetchOptions`.
 * We call neither, so only the names that it needs to load are kept.
 */
const withoutGeneratedClients: Plugin = {
  name: 'without-generated-clients',
  setup(build) {
    build.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ importer }) =>
      importer.includes('client-node') ? { path: 'generated', namespace: 'unused' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'unused' }, () => ({
      contents: 'export let createConfiguration, ServerConfiguration, Headers;',
    }));
  },
};

/** What the CLI and the Lambda bundles have in common. */
export const bundleOptions = {
  bundle: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  minify: true,
  keepNames: true,
  external: ['pg-native', 'bufferutil', 'utf-8-validate'],
  plugins: [withoutGeneratedClients],
  logLevel: 'warning',
} satisfies BuildOptions;

/** Bundled CommonJS packages still call `require` for Node's own modules. */
export const REQUIRE_IN_ESM =
  "import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);";

/** What a function may never need, such as the S3 client, goes into chunks that a cold start does not parse. */
export const lambdaOptions = {
  ...bundleOptions,
  format: 'esm',
  target: 'node20',
  splitting: true,
  keepNames: false,
  entryNames: 'index',
  outExtension: { '.js': '.mjs' },
  banner: { js: REQUIRE_IN_ESM },
} satisfies BuildOptions;

/** `serverless invoke local` loads only CommonJS. */
const LOCAL_OPTIONS = {
  format: 'cjs',
  splitting: false,
  outExtension: { '.js': '.cjs' },
  banner: {},
} as const;

/** Replaces the folder with one function's files. Its handler is `index.handler`. */
export async function bundleFunction(entry: StdinOptions, outdir: string, packaged: Packaged): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    ...lambdaOptions,
    ...(packaged.local && LOCAL_OPTIONS),
    stdin: entry,
    outdir,
    define: { OUTBOARD_PACKAGED: JSON.stringify(packaged) },
  });
}
