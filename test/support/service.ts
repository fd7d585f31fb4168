import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { startProgram } from './cli.ts';

/** A long-running program, as a process of its own. It ends with ours at the latest. */
export class Service {
  /** Resolves to the exit code. */
  exited;
  #child;
  #printed;

  constructor(program, args, options) {
    const { child, output, exited } = startProgram(program, args, options);
    [this.#child, this.#printed] = [child, output];
    const kill = () => child.kill('SIGKILL');
    process.on('exit', kill);
    this.exited = exited.then(({ code }) => (process.off('exit', kill), code));
  }

  get pid() {
    return this.#child.pid;
  }

  get output() {
    return this.#printed.stdout + this.#printed.stderr;
  }

  /** The built CLI. With `profileFolder`, it leaves a CPU profile there when it ends. */
  static outboard(args, { profileFolder, ...options } = {}) {
    const profiling = profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${profileFolder}`] : [];
    return new Service(process.execPath, [...profiling, resolve('dist/cli/main.js'), ...args], options);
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
