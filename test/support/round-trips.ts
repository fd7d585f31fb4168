/**
 * An interceptor that numbers calls by how many come before them in a row. It holds each call until the pass has
 * nothing more to send, so the count does not depend on which answer is the quickest. The table is not counted,
 * nor a look at the connection's own address.
 */
export class RoundTrips {
  /** `{ round, words, writes, target }` for each call. */
  calls = [];
  #round = 0;
  #held = [];
  #running = 0;

  get inARow() {
    return this.#round;
  }

  async call(operation, next) {
    const { system, words, writes, target } = operation;
    if (system !== 'cache' && target !== 'address') {
      await new Promise((release) => (this.#held.push(release), this.#releaseSoon()));
      this.calls.push({ round: this.#round, words, writes, target });
    } else this.#running++;
    try {
      return await next(operation);
    } finally {
      this.#running--;
      this.#releaseSoon();
    }
  }

  #releaseSoon() {
    setImmediate(() => {
      if (this.#running > 0 || this.#held.length === 0) return;
      this.#round++;
      this.#running = this.#held.length;
      for (const release of this.#held.splice(0)) release();
    });
  }
}
