import { accessSync, constants, mkdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { PassMiddleware } from '../controller/pass.ts';
import { writeFileAtomically } from '../util/atomic-file.ts';
import { InputError, messageOf } from '../util/errors.ts';
import { recordingText } from './format.ts';
import { pathOf, recordingTo } from './recorder.ts';

/** Saves every pass below a folder that only its owner can read. A folder that cannot be written is refused at once. */
export function recordingToFolder(folder: string): PassMiddleware {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
  } catch (cause) {
    throw new InputError(
      `cannot record to ${folder}: ${messageOf(cause)}; name a folder that you can write to`,
      { cause },
    );
  }
  let saved = 0;
  return recordingTo({
    keeps: 'all',
    async save(recording) {
      const path = `${join(folder, recording.function, ...pathOf(recording))}-${++saved}.json`;
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      writeFileAtomically(path, recordingText(recording), { mode: 0o600, flush: false });
      return path;
    },
  });
}
