import { build, type BuildOptions, type Plugin } from 'esbuild';
import type { Packaged } from '../shared/aws/packaged.ts';

/**
 * `KubeConfig` imports every generated API class for `makeApiClient`, which we never call.
 * Only the two names that it needs to load are kept.
 */
const withoutGeneratedClients: Plugin = {
  name: 'without-generated-clients',
  setup(build) {
    build.onResolve({ filter: /^\.\/gen\/index\.js$/ }, ({ importer }) =>
      importer.includes('client-node') ? { path: 'generated', namespace: 'unused' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'unused' }, () => ({
      contents: 'export const createConfiguration = undefined, ServerConfiguration = undefined;',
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

/** One function as one file. CommonJS, because `serverless invoke local` loads nothing else. */
export async function bundleFunction(entry: string, outfile: string, packaged: Packaged): Promise<void> {
  await build({
    ...bundleOptions,
    entryPoints: [entry],
    outfile,
    format: 'cjs',
    target: 'node20',
    define: { OUTBOARD_PACKAGED: JSON.stringify(packaged) },
  });
}
