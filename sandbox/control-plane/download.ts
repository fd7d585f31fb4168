import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';

/** A file that a project publishes itself. */
export interface Release {
  url: string;
  /** A SHA-256 or SHA-512 in hex: alone, or in a list with file names. */
  checksumUrl: string;
  /** The program that the file is, or the paths of the programs in it if it is a `.tar.gz`. */
  holds: string | string[];
}

/** Puts the release's programs into `bin`, whole or not at all. */
export async function download({ url, checksumUrl, holds }: Release, bin: string): Promise<void> {
  const sums = (await get(checksumUrl)).toString().trim().split('\n');
  const line = sums.length === 1 ? sums[0] : sums.find((each) => each.trim().endsWith(basename(url)));
  const expected = /\b([0-9a-f]{128}|[0-9a-f]{64})\b/.exec(line ?? '')?.[1];
  const content = await get(url);
  const actual = createHash(expected?.length === 128 ? 'sha512' : 'sha256')
    .update(content)
    .digest('hex');
  if (actual !== expected) throw new OutboardError(`${url} does not match its published checksum; try again`);

  await mkdir(bin, { recursive: true });
  const scratch = await mkdtemp(join(bin, '.download-'));
  try {
    const file = join(scratch, typeof holds === 'string' ? holds : 'archive.tar.gz');
    await writeFile(file, content, { mode: 0o755 });
    if (Array.isArray(holds)) await promisify(execFile)('tar', ['-xzf', file, '-C', scratch, ...holds]);
    for (const path of [holds].flat()) await rename(join(scratch, path), join(bin, basename(path)));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function get(url: string): Promise<Buffer> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(20 * 60_000) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const problem = messageOf(error instanceof Error && error.cause ? error.cause : error);
    throw new OutboardError(
      `cannot download ${url}: ${problem}; install micromamba, or put the program on PATH`,
    );
  }
}
