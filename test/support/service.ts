import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { eventually } from '../../sandbox/daemon.ts';

const BUILT_CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** A long-running program, as a process of its own. It ends with ours at the latest. */
export class Service {
  output = '';
  /** Resolves to the exit code. */
  exited;
  #child;

  constructor(program, args, { env, cwd } = {}) {
    this.#child = spawn(program, args, {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of [this.#child.stdout, this.#child.stderr])
      stream.on('data', (text) => (this.output = (this.output + text).slice(-100_000)));
    const kill = () => this.#child.kill('SIGKILL');
    process.on('exit', kill);
    this.exited = once(this.#child, 'close').then(([code]) => (process.off('exit', kill), code));
  }

  /** The built CLI. With `profileFolder`, it leaves a CPU profile there when it ends. */
  static outboard(args, { profileFolder, ...options } = {}) {
    const profiling = profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${profileFolder}`] : [];
    return new Service(process.execPath, [...profiling, BUILT_CLI, ...args], options);
  }

  /** Polls until `check` holds, and fails at once if the program ends first. */
  async until(what, check, timeoutMs) {
    const ended = () => this.#child.exitCode !== null || this.#child.signalCode !== null;
    await eventually(what, () => ended() || check(), timeoutMs);
    if (ended())
      throw new Error(`the program ended before ${what}: ${this.output.trim().split('\n').at(-1)}`);
  }

  /** Its resident set, shared pages included. */
  memoryMib() {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.#child.pid)])) / 1024;
  }

  stop(signal = 'SIGTERM') {
    this.#child.kill(signal);
    return this.exited;
  }
}
