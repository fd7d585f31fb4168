import { added } from '../functions/added.ts';
import { included } from '../functions/included.ts';
import type { Project } from '../infra/project/find.ts';
import type { Addition } from '../shared/operator/assemble.ts';
import { exitWith } from './output/exit.ts';

/** Runs the `outboard` command on this process's arguments, with these operators beside the built-in ones. */
export async function runCli(operators: readonly Addition[], options: typeof included = {}): Promise<void> {
  added.push(...operators.filter((operator) => !added.includes(operator)));
  Object.assign(included, options);
  await import('./program.ts');
}

/** What the `outboard` command does inside a project. */
export async function runProject(project: Project): Promise<void> {
  const { loadProject } = await import('../infra/project/load.ts');
  const { operators, builtIn } = await loadProject(project).catch(exitWith);
  await runCli(operators, { builtIn });
}
