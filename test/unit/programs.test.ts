import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { listenOnLoopback } from '../../sandbox/control-plane/daemon.ts';
import { ensurePrograms, findProgram } from '../../sandbox/control-plane/programs.ts';

const script = (word) => `#!/bin/sh\necho ${word}\n`;
const sum = (algorithm, content) => createHash(algorithm).update(content).digest('hex');
const run = (path) => execFileSync(path, { encoding: 'utf8' }).trim();

let folder, server, files, toolset, requests;
beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'outboard-programs-'));
  mkdirSync(join(folder, 'inner'));
  writeFileSync(join(folder, 'inner/packed'), script('packed'), { mode: 0o755 });
  const archive = execFileSync('tar', ['-czf', '-', '-C', folder, 'inner']);
  files = {
    '/plain': script('plain'),
    '/plain.sha256': sum('sha256', script('plain')),
    '/packed.tar.gz': archive,
    '/SUMS': `${sum('sha512', 'other')}  other.tar.gz\n${sum('sha512', archive)}  packed.tar.gz\n`,
  };
  requests = 0;
  server = createServer(({ url }, response) => {
    requests++;
    response.writeHead(files[url] ? 200 : 404).end(files[url]);
  });
  const base = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const releases = [
    { url: `${base}/plain`, checksumUrl: `${base}/plain.sha256`, holds: 'plain' },
    { url: `${base}/packed.tar.gz`, checksumUrl: `${base}/SUMS`, holds: ['inner/packed'] },
  ];
  toolset = { name: 'tools', programs: ['plain', 'packed'], condaPackages: ['tools'], releases };

  // A machine with tar and no conda.
  mkdirSync(join(folder, 'path'));
  for (const program of ['tar', 'gzip']) symlinkSync(findProgram(program), join(folder, 'path', program));
  vi.stubEnv('PATH', join(folder, 'path'));
  vi.stubEnv('OUTBOARD_CACHE', join(folder, 'cache'));
});
afterEach(() => {
  vi.unstubAllEnvs();
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

it("downloads the projects' releases once, however many ask at the same time", async () => {
  const progress = vi.fn();

  const [pathOf] = await Promise.all([ensurePrograms(toolset, progress), ensurePrograms(toolset, progress)]);

  expect([run(pathOf('plain')), run(pathOf('packed')), requests]).toEqual(['plain', 'packed', 4]);
  expect(progress).toHaveBeenCalledWith(expect.stringContaining('Downloading'));
});

it('installs nothing that does not match its checksum', async () => {
  files['/plain'] = script('tampered');

  await expect(ensurePrograms(toolset, () => {})).rejects.toThrow('does not match its published checksum');
  expect(existsSync(join(folder, 'cache/tools/bin/plain'))).toBe(false);
});

it('prefers conda-forge where there is a conda, and asks no other channel', async () => {
  writeFileSync(join(folder, 'path/mamba'), `#!/bin/sh\necho "$@" > ${folder}/arguments\n`, { mode: 0o755 });

  await ensurePrograms(toolset, () => {});

  expect(readFileSync(join(folder, 'arguments'), 'utf8')).toMatch(
    /^create .* --override-channels -c conda-forge tools$/m,
  );
  expect(requests).toBe(0);
});

it('uses what is already installed', async () => {
  const pathOf = await ensurePrograms({ ...toolset, programs: ['packed'], folders: [join(folder, 'inner')] });

  expect([dirname(pathOf('packed')), requests]).toEqual([join(folder, 'inner'), 0]);
});
