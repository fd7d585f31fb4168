import { follow, STREAM_TIMING } from '../../forwarder/stream.ts';
import { conditionsOf } from '../../shared/operator/status.ts';

/** Watches every condition of these kinds, and counts how often each changes its status. */
export class FlapCounter {
  #last = new Map();
  #flips = new Map();

  constructor(connection, kinds, signal) {
    const listener = { state() {}, gap() {}, change: ({ object }) => this.#note(object) };
    for (const kind of kinds)
      void follow(connection, { kind }, listener, signal, { ...STREAM_TIMING, longestRetryMs: 1000 });
  }

  #note({ kind, metadata, status }) {
    for (const condition of conditionsOf(status)) {
      const name = `${kind} ${metadata.namespace ?? ''}/${metadata.name}: ${condition.type}`;
      const before = this.#last.get(metadata.uid + name) ?? condition.status;
      this.#last.set(metadata.uid + name, condition.status);
      if (before !== condition.status) this.#flips.set(name, (this.#flips.get(name) ?? 0) + 1);
    }
  }

  /** The conditions that have changed more often than this since the last call. */
  take(allowed) {
    const flapping = [...this.#flips].filter(([, flips]) => flips > allowed);
    this.#flips.clear();
    return flapping.map(([name, flips]) => `${name} flapped: ${flips} changes with no fault and no edit`);
  }
}
