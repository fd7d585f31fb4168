import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';

/** Starts a program. `output` grows as it prints, and `exited` gives `{ code, stdout, stderr }`. */
export function startProgram(program, args, { env, ...options } = {}) {
  const child = spawn(program, args, {
    ...options,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  return { child, output, exited: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

/** The built CLI, as a user runs it. */
export const startCli = (args, options) =>
  startProgram(process.execPath, [resolve('dist/cli/main.js'), ...args], options);

export const runCli = (args, options) => startCli(args, options).exited;
