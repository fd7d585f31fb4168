import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { OutboardError } from '../../shared/util/errors.ts';
import { download, type Release } from './download.ts';
import { COMPONENTS, CONTROL_PLANE, kubernetesReleases, micromambaRelease } from './releases.ts';

/** Programs that are installed together. */
export interface Toolset {
  /** Of its folder in the cache. */
  name: string;
  programs: readonly string[];
  condaPackages: readonly string[];
  /** For a machine without conda. Without these, micromamba is downloaded instead. */
  releases?: readonly Release[];
  /** Where it is installed, if not in `cacheFolder()`. */
  cache?: string;
  /** Looked in before the cache and `PATH`. */
  folders?: readonly (string | undefined)[];
  /** Another version is not valid, so `PATH` is not looked in. */
  pinned?: boolean;
}

export const KUBERNETES: Toolset = {
  name: 'kubernetes',
  programs: process.platform === 'darwin' ? CONTROL_PLANE : [...CONTROL_PLANE, ...COMPONENTS],
  releases: kubernetesReleases(),
  condaPackages: ['etcd', 'kubernetes-server=1.34', 'kubernetes-client=1.34'],
  folders: [process.env.KUBEBUILDER_ASSETS],
};

export const cacheFolder = (): string =>
  process.env.OUTBOARD_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'outboard');

const pathFolders = (): string[] => process.env.PATH?.split(delimiter) ?? [];

export function findProgram(program: string, folders: readonly (string | undefined)[] = pathFolders()) {
  return folders
    .flatMap((folder) => (folder ? [join(folder, program)] : []))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** Where a toolset's program is, if it is installed. */
export const locate = (toolset: Toolset, program: string): string | undefined =>
  findProgram(program, [
    ...(toolset.folders ?? []),
    join(prefixOf(toolset), 'bin'),
    ...(toolset.pinned ? [] : pathFolders()),
  ]);

const prefixOf = ({ name, cache }: Pick<Toolset, 'name' | 'cache'>): string =>
  join(cache ?? cacheFolder(), name);

/** Finds a toolset, installing it into the cache if need be. Returns a lookup from program to path. */
export async function ensurePrograms(
  toolset: Toolset,
  progress: (line: string) => void = console.error,
): Promise<(program: string) => string> {
  const installed = (): boolean => toolset.programs.every((program) => locate(toolset, program));
  if (!installed()) await alone(async () => (installed() ? undefined : install(toolset, progress)));
  return (program) => {
    const path = locate(toolset, program);
    if (!path) throw new OutboardError(`${program} is missing; delete ${prefixOf(toolset)} and try again`);
    return path;
  };
}

/** One installation at a time across processes. A lock whose process has died is taken over. */
async function alone(run: () => Promise<void>): Promise<void> {
  const lock = join(cacheFolder(), 'installing');
  mkdirSync(cacheFolder(), { recursive: true });
  for (;;) {
    try {
      symlinkSync(String(process.pid), lock);
      return await run().finally(() => rmSync(lock, { force: true }));
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (code !== 'EEXIST' || syscall !== 'symlink') throw error;
    }
    await sleep(500);
    try {
      process.kill(Number(readlinkSync(lock)), 0);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ESRCH') rmSync(lock, { force: true });
    }
  }
}

async function install(toolset: Toolset, progress: (line: string) => void): Promise<void> {
  if (process.platform === 'win32') throw new OutboardError('the sandbox needs Linux or macOS; use WSL');
  const prefix = prefixOf(toolset);
  const fetchInto = async (release: Release, bin: string): Promise<void> => {
    progress(`Downloading ${release.url}...`);
    await download(release, bin);
  };
  const ownBin = join(prefixOf({ name: 'micromamba' }), 'bin');
  const conda = ['micromamba', 'mamba', 'conda']
    .map((each) => findProgram(each, [...pathFolders(), ownBin]))
    .find(Boolean);
  // Downloads once begun are finished as downloads: conda refuses a folder that it did not make.
  const isConda = existsSync(join(prefix, 'conda-meta'));
  if (toolset.releases && (!conda || (existsSync(join(prefix, 'bin')) && !isConda))) {
    for (const release of toolset.releases) await fetchInto(release, join(prefix, 'bin'));
    return;
  }
  mkdirSync(dirname(prefix), { recursive: true });
  if (!conda) await fetchInto(micromambaRelease(), ownBin);

  progress(`Installing ${toolset.condaPackages.join(', ')} from conda-forge into ${prefix}...`);
  const args = [
    isConda ? 'install' : 'create',
    '-y',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    ...toolset.condaPackages,
  ];
  const installer = spawn(conda ?? join(ownBin, 'micromamba'), args, { stdio: ['ignore', 2, 2] });
  const [code] = (await once(installer, 'exit')) as [number | null];
  if (code !== 0)
    throw new OutboardError(`could not install ${toolset.name} from conda-forge; the output above says why`);
}
