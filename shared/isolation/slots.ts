import { randomUUID } from 'node:crypto';
import type { Item, ItemId } from '../effects/table.ts';
import { remember } from '../util/collections.ts';
import { itemFields, type Ports } from './breakers.ts';
import type { Pool } from './limits.ts';

/** Each try is a write, and a loser only runs a little later. */
const MAX_TRIES = 4;

/**
 * One invocation's place in a pool of slots, which are items in the table. It takes one slot at most, and keeps it
 * until it ends. A slot whose holder died is free again at that invocation's deadline.
 */
export class Slot {
  readonly #ports: Ports;
  readonly #partition: string;
  readonly #pool: Pool;
  readonly #deadline: number;
  readonly #owner = randomUUID();
  readonly #answers = new Map<string, Promise<boolean>>();
  #last: Promise<unknown> = Promise.resolve();
  #held: ItemId | undefined;

  constructor(ports: Ports, name: string, pool: Pool, deadline: number) {
    this.#ports = ports;
    this.#partition = `slots/${ports.functionName}/${name}`;
    this.#pool = pool;
    this.#deadline = deadline;
  }

  /**
   * Whether this invocation may go on for this user of the pool. If the table fails, it may. A `part` of the user
   * that holds no slot gets one beyond the share, so that one namespace cannot shut out the rest of its cluster.
   */
  takeFor(user: string, share = this.#pool.share, part = ''): Promise<boolean> {
    return remember(this.#answers, `${user} ${part}`, () => {
      const answer = this.#last.then(() => this.#take(user, share, part)).catch(() => true);
      this.#last = answer;
      return answer;
    });
  }

  async release(): Promise<void> {
    await this.#last;
    if (!this.#held) return;
    const ours = { field: 'owner', oneOf: [this.#owner] };
    await this.#ports.table.update(this.#held, { until: 0 }, ours).catch(() => {});
  }

  async #take(user: string, share: number, part: string): Promise<boolean> {
    const { table, now } = this.#ports;
    const items = await table.list(this.#partition);
    const isTaken = (item?: Item): boolean => Number(item?.until) > now();
    const held = [...items.values()].filter((item) => isTaken(item) && item.user === user);
    const isShutOut = part !== '' && held.length === share && !held.some((item) => item.part === part);
    const allowed = share - held.length + Number(isShutOut);
    if (allowed <= 0) return false;
    // This invocation is held anyway, so a second user of it costs the others nothing.
    if (this.#held) return true;

    // Rivals that read the same state compete for the same slots, so together they cannot pass the share.
    const free = Array.from({ length: this.#pool.size }, (_, index) => String(index))
      .filter((id) => !isTaken(items.get(id)))
      .slice(0, allowed);
    const first = Math.floor(Math.random() * free.length);
    for (const id of [...free.slice(first), ...free.slice(0, first)].slice(0, MAX_TRIES)) {
      const slot = { partition: this.#partition, id };
      const fields = { ...itemFields(now()), owner: this.#owner, user, part, until: this.#deadline };
      if (await table.update(slot, fields, { field: 'owner', oneOf: [items.get(id)?.owner, this.#owner] })) {
        this.#held = slot;
        return true;
      }
    }
    return false;
  }
}
