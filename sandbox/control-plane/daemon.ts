import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';

/**
 * Runs the program, and signals it when our end of the pipe closes. The kernel closes that however we die,
 * so not even SIGKILL leaves a daemon behind.
 */
const LIFELINE =
  'exec 3<&0; s=$1; shift; "$@" & p=$!; { read -r _ <&3; kill -s "$s" $p 2>/dev/null; } & wait $p';

/** A background program whose output goes to a file. */
export class Daemon {
  readonly #name: string;
  readonly #logFile: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;

  constructor(
    program: string,
    args: readonly string[],
    { logFile, stopSignal = 'KILL', ...options }: { logFile: string; stopSignal?: string } & SpawnOptions,
  ) {
    this.#name = basename(program);
    this.#logFile = logFile;
    const log = openSync(logFile, 'a');
    // Detached, so that Ctrl-C reaches us alone and we can stop things in order.
    this.#child = spawn('/bin/sh', ['-c', LIFELINE, 'sh', stopSignal, program, ...args], {
      ...options,
      stdio: ['pipe', log, log],
      detached: true,
    });
    closeSync(log);
    this.#exited = once(this.#child, 'exit');
  }

  /** Waits until `ready` is true, and fails at once, with the end of the log, if the program exits. */
  async waitUntil(ready: () => Promise<boolean>, timeoutMs = 180_000): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    while (!(await ready().catch(() => false))) {
      if (this.#child.exitCode !== null || Date.now() > deadline) {
        const lastLines = readFileSync(this.#logFile, 'utf8').trim().split('\n').slice(-3).join('\n');
        throw new OutboardError(`${this.#name} did not start:\n${lastLines}`);
      }
      await sleep(100);
    }
  }

  async stop(): Promise<void> {
    this.#child.stdin?.destroy();
    await this.#exited;
  }
}

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** From below the kernel's ephemeral range, where no outgoing connection can take it before it is used. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 20_000);
    const server = createServer();
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}

/** Polls until `check` gives something truthy. An error counts as not yet. */
export async function eventually<T>(what: string, check: () => T | Promise<T>, timeoutMs = 90_000) {
  const deadline = Date.now() + timeoutMs;
  for (let lastError = ''; ; await sleep(50)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      lastError = `: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new OutboardError(`gave up waiting for ${what}${lastError}`);
  }
}
