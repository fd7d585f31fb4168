import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { OutboardError } from '../shared/errors.ts';

/** Programs that are installed together. */
export interface Toolset {
  /** Of its folder in the cache. */
  name: string;
  programs: readonly string[];
  condaPackages: readonly string[];
  /** Looked in before the cache and `PATH`. */
  folders?: readonly (string | undefined)[];
}

export const KUBERNETES: Toolset = {
  name: 'kubernetes',
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'],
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

/** Finds a toolset, installing it into the cache if need be. Returns a lookup from program to path. */
export async function ensurePrograms(
  toolset: Toolset,
  progress: (line: string) => void = console.error,
): Promise<(program: string) => string> {
  const prefix = join(cacheFolder(), toolset.name);
  const find = (program: string) =>
    findProgram(program, [...(toolset.folders ?? []), join(prefix, 'bin'), ...pathFolders()]);
  if (!toolset.programs.every(find)) await install(toolset, prefix, progress);
  return (program) => {
    const path = find(program);
    if (!path) throw new OutboardError(`${program} is missing; delete ${prefix} and try again`);
    return path;
  };
}

async function install(toolset: Toolset, prefix: string, progress: (line: string) => void): Promise<void> {
  const conda = ['micromamba', 'mamba', 'conda'].map((each) => findProgram(each)).find(Boolean);
  if (!conda) throw new OutboardError(`install ${toolset.programs.join(', ')}, or micromamba to fetch them`);
  progress(`Installing ${toolset.condaPackages.join(', ')} from conda-forge into ${prefix}...`);
  mkdirSync(cacheFolder(), { recursive: true });
  const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  const args = [
    verb,
    '-y',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    ...toolset.condaPackages,
  ];
  const [code] = (await once(spawn(conda, args, { stdio: ['ignore', 2, 2] }), 'exit')) as [number | null];
  if (code !== 0) throw new OutboardError(`${conda} could not install ${toolset.name}; its output says why`);
}
