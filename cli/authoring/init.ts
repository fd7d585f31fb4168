import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { builtInNamed } from '../../functions/built-in.ts';
import { inPackage } from '../../infra/project/package-root.ts';
import packageJson from '../../package.json' with { type: 'json' };
import { InputError } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';
import { sh } from '../output/shell.ts';
import { projectFiles } from './project-files.ts';

/** Inside the project, so that its CI and every colleague install the same Outboard. */
const VENDORED = 'vendor/outboard.tgz';

export function init(dir: string, options: { from?: string; with?: string }): void {
  const folder = resolve(dir);
  const builtIn = builtInNamed(options.with?.split(',').map((name) => name.trim()) ?? []).map(
    ({ name }) => name,
  );
  refuseIfUsed(folder, dir);
  const remote = options.from === undefined ? undefined : remoteSpec(options.from);
  const scratch = mkdtempSync(join(tmpdir(), 'outboard-init-'));
  try {
    const tarball = remote
      ? undefined
      : options.from === undefined
        ? packInto(scratch)
        : tarballAt(options.from);
    const name =
      basename(folder)
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, '-')
        .replace(/^-|-$|^outboard$/g, '') || 'operators';
    const files = projectFiles({ name, outboard: remote ?? `file:${VENDORED}`, builtIn });
    for (const path of [...Object.keys(files), ...(tarball ? [VENDORED] : [])])
      mkdirSync(dirname(join(folder, path)), { recursive: true });
    for (const [path, text] of Object.entries(files)) writeFileSync(join(folder, path), text);
    if (tarball) copyFileSync(tarball, join(folder, VENDORED));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  const next = [sh`cd ${dir}`, 'npm install', 'npm test', 'npx outboard dev'];
  console.log(
    [`Made a project in ${dir}. Next:`, ...next.map((line) => `  ${line}`)].map(printable).join('\n'),
  );
}

function refuseIfUsed(folder: string, dir: string): void {
  if (!existsSync(folder)) return;
  if (!statSync(folder).isDirectory()) throw new InputError(`${dir} is a file; name a new or empty folder`);
  const [first] = readdirSync(folder).filter((name) => !['.git', '.DS_Store'].includes(name));
  if (first) throw new InputError(`${dir} is not empty: it has ${first}; name a new or empty folder`);
}

/** The dependency for a URL, as npm writes it. Undefined for a path. */
function remoteSpec(spec: string): string | undefined {
  if (/^[\w.-]+@[\w.-]+:/.test(spec)) return `git+ssh://${spec}`;
  if (/^(git\+\w+|git|github|gitlab|bitbucket):/.test(spec)) return spec;
  if (!/^(https?|ssh):\/\//.test(spec)) return undefined;
  return /\.(tgz|tar\.gz)($|[?#])/.test(spec) ? spec : `git+${spec}`;
}

function tarballAt(spec: string): string {
  const path = spec.replace(/^file:(\/\/)?/, '');
  const fix = 'pass a git URL, or the file that `npm pack` makes in a clone of Outboard';
  if (!existsSync(path)) throw new InputError(`--from: there is no file ${path}; ${fix}`);
  const isGzip = statSync(path).isFile() && readFileSync(path).subarray(0, 2).toString('hex') === '1f8b';
  if (!isGzip) throw new InputError(`--from: ${path} is not a tarball; ${fix}`);
  return path;
}

/** Packs a copy without scripts, because `prepare` would build, and an installed package has no source. */
function packInto(scratch: string): string {
  if (!existsSync(inPackage('dist', 'types')))
    throw new InputError('this clone is not fully built; run `npm install` in it, or pass --from');
  for (const path of [...packageJson.files, 'LICENSE', 'README.md'])
    cpSync(inPackage(path), join(scratch, path), { recursive: true });
  writeFileSync(join(scratch, 'package.json'), JSON.stringify({ ...packageJson, scripts: {} }, null, 2));
  execFileSync('npm', ['pack', '--silent'], { cwd: scratch });
  return join(scratch, `${packageJson.name}-${packageJson.version}.tgz`);
}
