import { readMessage } from '../../dispatch/inbox.ts';
import { remember } from '../../util/collections.ts';
import { MAX_DELAY_MS, type Outgoing, type Queue } from '../../workqueue/queue.ts';

const MAX_DEAD_LETTERS = 1000;

/** The group in which a message waits for its turn: its namespace, with news apart from retries and sweeps. */
function groupOf(body: string): string {
  const incoming = readMessage(body);
  if (incoming.type === 'change') return `${incoming.cluster}/${incoming.change.namespace ?? ''}/events`;
  return incoming.type === 'key' ? `${incoming.cluster}/${incoming.message.key.namespace ?? ''}` : '';
}

/** A function's queue in `outboard run`. Groups take turns, so a backlog in one does not delay the others. */
export class MemoryQueue implements Queue {
  readonly putBackMs = 25;
  readonly isFair = true;
  readonly deadLetters: { body: string; reason: string }[] = [];
  /** By group, in the order of their turns. */
  readonly #ready = new Map<string, string[]>();
  /** With the time at which each is due. */
  readonly #delayed = new Map<NodeJS.Timeout, number>();
  readonly #onReady: () => void;
  #closed = false;

  constructor(onReady: () => void = () => {}) {
    this.#onReady = onReady;
  }

  async send(messages: readonly Outgoing[]): Promise<void> {
    for (const { body, delayMs = 0 } of messages) {
      if (delayMs > MAX_DELAY_MS) throw new RangeError('a message can be delayed 900 s at most');
      if (this.#closed) return;
      if (delayMs <= 0) {
        this.#deliver(body);
        continue;
      }
      const timer = setTimeout(() => {
        this.#delayed.delete(timer);
        this.#deliver(body);
      }, Math.ceil(delayMs));
      this.#delayed.set(timer, Date.now() + delayMs);
    }
  }

  async setAside(body: string, reason: string): Promise<void> {
    if (this.deadLetters.push({ body, reason }) > MAX_DEAD_LETTERS) this.deadLetters.shift();
  }

  /** Messages of any groups. */
  take(most: number): string[] {
    const bodies: string[] = [];
    for (let turn; bodies.length < most && (turn = this.takeTurn(most - bodies.length));)
      bodies.push(...turn.bodies);
    return bodies;
  }

  /** Messages of the group that has waited longest for its turn, among those that are wanted. */
  takeTurn(
    most: number,
    isWanted = (_group: string) => true,
  ): { group: string; bodies: string[] } | undefined {
    for (const [group, waiting] of this.#ready) {
      if (!isWanted(group)) continue;
      const bodies = waiting.splice(0, most);
      this.#ready.delete(group);
      if (waiting.length > 0) this.#ready.set(group, waiting);
      return { group, bodies };
    }
    return undefined;
  }

  /** Whether a message is ready, or will be within this time. */
  hasWork(withinMs = 0): boolean {
    return this.#ready.size > 0 || [...this.#delayed.values()].some((due) => due <= Date.now() + withinMs);
  }

  close(): void {
    this.#closed = true;
    this.#ready.clear();
    for (const timer of this.#delayed.keys()) clearTimeout(timer);
    this.#delayed.clear();
  }

  #deliver(body: string): void {
    remember(this.#ready, groupOf(body), () => []).push(body);
    this.#onReady();
  }
}
