import { randomUUID } from 'node:crypto';
import { chmodSync, linkSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';

export interface WriteOptions {
  /** For a new file. One that exists keeps its mode. */
  mode?: number;
  /** Fails with `EEXIST` if the file exists, also when two processes try at once. */
  exclusive?: boolean;
  /** False skips the wait for the disk, for a file that may be lost in a power cut. */
  flush?: boolean;
}

/**
 * A full disk or a crash leaves the old file or the new one, never a part. A symbolic link stays a link.
 * The `write-file-atomic` package is not used, because it takes a short write for a whole one.
 */
export function writeFileAtomically(path: string, text: string, options: WriteOptions = {}): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  const target = existing ? realpathSync(path) : path;
  const draft = `${target}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    writeFileSync(draft, text, {
      mode: existing?.mode ?? options.mode,
      flag: 'wx',
      flush: options.flush ?? true,
    });
    if (existing) chmodSync(draft, existing.mode);
    (options.exclusive ? linkSync : renameSync)(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
