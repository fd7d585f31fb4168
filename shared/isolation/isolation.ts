import { LRUCache } from 'lru-cache';
import { SECOND } from '../util/duration.ts';
import type { Queue } from '../workqueue/queue.ts';
import { Breakers, type BreakerId, type Ports } from './breakers.ts';
import { Parking } from './parking.ts';

const CONGESTED_MS = 5 * SECOND;
const MAX_REMEMBERED = 5000;

/** What one process of a function remembers between invocations. All of it is a cache. */
export class Isolation {
  readonly ports: Ports;
  readonly breakers: Breakers;
  readonly parking: Parking;
  readonly now: () => number;
  readonly #congestedUntil = new LRUCache<string, number>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
  });

  constructor(ports: Ports, queue: Queue) {
    this.ports = ports;
    this.now = ports.now;
    this.breakers = new Breakers(ports);
    this.parking = new Parking(ports, queue, this.breakers);
  }

  /** The endpoint has used up its share, so for a moment a call to it needs a slot before it starts. */
  noteCongested({ cluster, endpoint }: BreakerId): void {
    this.#congestedUntil.set(`${cluster}/${endpoint}`, this.now() + CONGESTED_MS);
  }

  isCongested({ cluster, endpoint }: BreakerId): boolean {
    return (this.#congestedUntil.get(`${cluster}/${endpoint}`) ?? 0) > this.now();
  }
}
