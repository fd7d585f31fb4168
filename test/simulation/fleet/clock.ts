import { setImmediate as settle } from 'node:timers/promises';
import { seededRandom } from '../../support/random.ts';

const START = Date.UTC(2030, 0, 1);

/** Replaces the process's timers, clock and `Math.random` until `restore`, so that hours pass in seconds, alike each time. */
export class VirtualClock {
  now = START;
  /** The timers of each millisecond, and those milliseconds, latest first. */
  #timers = new Map();
  #times = [];
  #undo = [];

  constructor(seed = 1) {
    const replace = (holder, name, value) => {
      const real = holder[name];
      this.#undo.push(() => (holder[name] = real));
      holder[name] = value;
    };
    const clear = (timer) => timer && (timer.act = undefined);
    replace(globalThis, 'setTimeout', (act, ms) => this.after(ms, act));
    replace(globalThis, 'setInterval', (act, ms) => this.every(ms, act));
    replace(globalThis, 'clearTimeout', clear);
    replace(globalThis, 'clearInterval', clear);
    replace(Date, 'now', () => this.now);
    replace(Math, 'random', seededRandom(seed).next);
    replace(AbortSignal, 'timeout', (ms) => {
      const controller = new AbortController();
      this.after(ms, () => controller.abort(new Error('timed out')));
      return controller.signal;
    });
  }

  restore() {
    for (const undo of this.#undo.splice(0)) undo();
  }

  after(ms, act) {
    return this.#schedule({ act, unref: () => {} }, ms);
  }

  every(ms, act) {
    const timer = this.after(ms, () => (this.#schedule(timer, ms), act()));
    return timer;
  }

  /** Rejects when the signal fires. With `Infinity` it does nothing else. */
  sleep(ms, signal) {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) return reject(signal.reason);
      const abort = () => reject(signal.reason);
      signal?.addEventListener('abort', abort);
      if (ms < Infinity) this.after(ms, () => (signal?.removeEventListener('abort', abort), resolve()));
    });
  }

  /** Runs all that falls due in this time, or until `isDone`. Returns the time that passed. */
  async advance(ms, isDone = () => false) {
    const [start, end] = [this.now, this.now + ms];
    await settle();
    while (this.#times.at(-1) <= end) {
      const at = this.#times.pop();
      const timers = this.#timers.get(at);
      this.#timers.delete(at);
      this.now = at;
      if (!timers.some(({ act }) => act)) continue;
      for (const timer of timers) timer.act?.();
      await settle();
      if (isDone()) return this.now - start;
    }
    this.now = end;
    return ms;
  }

  #schedule(timer, ms = 0) {
    const at = this.now + Math.max(Math.ceil(ms), 0);
    if (!this.#timers.has(at)) {
      this.#timers.set(at, []);
      this.#times.splice(this.#times.findLastIndex((each) => each > at) + 1, 0, at);
    }
    this.#timers.get(at).push(timer);
    return timer;
  }
}
