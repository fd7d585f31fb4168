import { spawnSync } from 'node:child_process';
import {
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { pinInFile } from '../../cli/local/pin-file.ts';
import { writeFileAtomically } from '../../shared/util/atomic-file.ts';

let folder, file;
beforeEach(() => (file = join((folder = mkdtempSync(join(tmpdir(), 'outboard-atomic-'))), 'file')));
afterEach(() => rmSync(folder, { recursive: true }));

/** A limit on file size stands in for a full disk: the write ends part of the way. */
function onFullDisk(call) {
  const script = `import { writeFileAtomically } from './shared/util/atomic-file.ts'; ${call}`;
  const shell = 'trap "" XFSZ; ulimit -f 1; exec "$0" --import=tsx --input-type=module -e "$1"';
  return spawnSync('sh', ['-c', shell, process.execPath, script], {
    env: { ...process.env, FILE: file, TSX_DISABLE_CACHE: '1' },
  }).stderr.toString();
}

it('leaves no file, or the old one, when the disk is full', () => {
  const write = `writeFileAtomically(process.env.FILE, 'x'.repeat(5000))`;
  expect(onFullDisk(write)).toContain('EFBIG');
  expect(readdirSync(folder)).toEqual([]);

  writeFileSync(file, 'old');
  expect(onFullDisk(write)).toContain('EFBIG');
  expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['file'], 'old']);
});

it('keeps a symbolic link and the mode', () => {
  writeFileSync(file, 'old', { mode: 0o640 });
  symlinkSync(file, join(folder, 'link'));

  writeFileAtomically(join(folder, 'link'), 'new');

  expect(lstatSync(join(folder, 'link')).isSymbolicLink()).toBe(true);
  expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual(['new', 0o640]);
});

it.each(['', '\0\0\0\0'])(
  'pins over the remains %j of a failed write, and then keeps that pin',
  (remains) => {
    writeFileSync(file, remains);

    expect([pinInFile(file, 'first'), pinInFile(file, 'second')]).toEqual(['first', 'first']);
  },
);
