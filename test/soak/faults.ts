import { setTimeout as sleep } from 'node:timers/promises';

/** What goes wrong around the operators. Events suffer only between `begin` and `end`. */
export class Faults {
  /** How often each has struck. */
  counts = {
    dropped: 0,
    repeated: 0,
    delayed: 0,
    wipes: 0,
    'forwarder restarts': 0,
    'API server restarts': 0,
  };
  #world;
  #random;
  #odds;
  #late: Promise<unknown>[] = [];

  constructor(world, random) {
    this.#world = world;
    this.#random = random;
  }

  /** For `world.run`. A delayed event is overtaken by later ones, so this reorders too. */
  deliver = (event, put) => {
    const strikes = (name) => this.#random.chance(this.#odds?.[name] ?? 0) && ++this.counts[name];
    const later = () => void this.#late.push(sleep(this.#random.between(10, 1000)).then(() => put(event)));
    if (strikes('dropped')) return undefined;
    if (strikes('repeated')) later();
    return strikes('delayed') ? later() : put(event);
  };

  begin({ drops }) {
    this.#odds = { dropped: drops ? 0.3 : 0, repeated: 0.3, delayed: 0.4 };
  }

  async end() {
    this.#odds = undefined;
    await Promise.all(this.#late.splice(0));
  }

  wipeTable() {
    this.counts.wipes++;
    this.#world.table.partitions.clear();
  }

  /** Returns what starts it again. */
  stopForwarder() {
    this.counts['forwarder restarts']++;
    this.#world.outboard.stopForwarder();
    return () => this.#world.outboard.startForwarder();
  }

  async restartApiServer() {
    this.counts['API server restarts']++;
    const { controlPlane } = this.#world.sandbox;
    await controlPlane.stopApiServer();
    await controlPlane.startApiServer();
  }
}
