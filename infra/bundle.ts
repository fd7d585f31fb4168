import { build, type BuildOptions, type Plugin } from 'esbuild';
import type { Packaged } from '../shared/aws/packaged.ts';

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

/** One file per function, named by its key. CommonJS, because `serverless invoke local` loads nothing else. */
export async function bundleFunctions(
  entryPoints: Record<string, string>,
  outdir: string,
  packaged: Packaged,
): Promise<void> {
  await build({
    ...bundleOptions,
    entryPoints,
    outdir,
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    target: 'node20',
    define: { OUTBOARD_PACKAGED: JSON.stringify(packaged) },
  });
}
