import { spawn } from 'node:child_process';
import { once } from 'node:events';
import colors from 'picocolors';
import { findProgram } from '../../sandbox/control-plane/programs.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { InputError, OutboardError } from '../../shared/util/errors.ts';
import { sh, type Step } from '../output/shell.ts';
import { printable } from '../../shared/util/text.ts';

const PROGRAMS = ['aws', 'kubectl', 'helm', 'docker', 'npx'];
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Points a printed `outboard` command at the same stage and settings, whatever the environment is by then. */
export const targetFlags = ({ stage, region }: Names, config: string | undefined): string[] => [
  '--stage',
  stage,
  '--region',
  region,
  ...(config === undefined ? [] : ['--config', config]),
];

export const deployCommand = (names: Names, config: string | undefined): string =>
  sh`npx serverless deploy ${targetFlags(names, undefined)} ${config === undefined ? [] : ['--param', `config=${config}`]}`;

/** Runs the commands that would be printed, so that there is one way to do each thing. */
export async function runSteps(steps: readonly Step[]): Promise<void> {
  const script = steps.flatMap(({ commands }) => commands).join('\n');
  const needed = PROGRAMS.filter((name) => new RegExp(`(^|[ (])${name} `, 'm').test(script));
  const missing = ['bash', ...needed].filter((name) => !findProgram(name));
  if (missing.length > 0)
    throw new InputError(`--apply needs ${missing.join(', ')} on the PATH; install, and run this again`);
  for (const [index, step] of steps.entries()) {
    console.error(colors.bold(printable(`[${index + 1}/${steps.length}] ${step.title}`)));
    await runStep(step);
  }
}

/** Its output goes to stderr, which leaves stdout to the command's own result. */
export async function runStep({ title, commands }: Step): Promise<void> {
  const self = sh`outboard() { ${[process.execPath, ...process.execArgv, process.argv[1] ?? '']} "$@"; }`;
  // With a trap, bash lets the running program end before it stops, and so leaves nothing running.
  const script = [self, "trap 'exit 130' INT TERM HUP", ...commands].join('\n');
  const child = spawn('bash', ['-euo', 'pipefail', '-c', script], {
    stdio: ['inherit', 2, 2],
    env: { ...process.env, AWS_PAGER: '' },
  });
  let stopped = false;
  const stop = (): void => void ((stopped = true), child.kill('SIGTERM'));
  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  const [code] = (await once(child, 'exit')) as [number | null];
  for (const signal of STOP_SIGNALS) process.off(signal, stop);
  if (code === 0 && !stopped) return;
  const what = stopped ? 'stopped at the step' : 'this step failed';
  throw new OutboardError(`${what}: ${title} It is safe to run the same command again.`);
}
