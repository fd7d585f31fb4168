import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';

/** Runs a script of this folder in a process of its own, bundled as a function is, and returns the JSON that it prints. */
export async function runScript(script, args, profileFolder) {
  const folder = mkdtempSync(join(tmpdir(), 'outboard-bench-'));
  try {
    const outfile = join(folder, 'script.mjs');
    await build({
      entryPoints: [fileURLToPath(new URL(script, import.meta.url))],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      banner: {
        js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
      },
    });
    const flags = profileFolder ? ['--cpu-prof', '--cpu-prof-dir', profileFolder] : [];
    return JSON.parse((await promisify(execFile)(process.execPath, [...flags, outfile, ...args])).stdout);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
