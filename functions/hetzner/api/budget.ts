import * as z from 'zod';
import { HOUR, MINUTE, SECOND, Stop, wait, type CacheEntry, type Context } from '../../../shared/index.ts';

/** `routine` work can be put off: sweeps and class checks. Launches and deletions are `urgent`. */
export type Urgency = 'routine' | 'urgent';

/** How many requests must remain before a call. Even urgent calls leave a few for the cloud controller manager. */
const FLOOR: Record<Urgency, number> = { routine: 360, urgent: 10 };
/** Above this no call is delayed, so the count is not stored. */
const PLENTY = 720;

const reading = z.object({ remaining: z.number(), atMs: z.number() });
type Reading = z.infer<typeof reading>;

/**
 * The project's allowance, as Hetzner last reported it to any function. Hetzner does the counting,
 * so calls by other tools are included.
 */
export class Budget {
  readonly #context: Context;
  readonly #entry: CacheEntry<Reading>;
  #last: Promise<Reading | undefined> | undefined;

  constructor(context: Context, scope: string) {
    this.#context = context;
    this.#entry = { scope, name: 'budget.v1', schema: reading, lifetimeMs: HOUR };
  }

  /** Ends the pass with a wait if the call has to be put off. */
  async admit(urgency: Urgency): Promise<void> {
    const short = FLOOR[urgency] - (await this.#remaining());
    if (short > 0) throw this.putOff(short);
  }

  async note(remaining: number): Promise<void> {
    if (remaining >= PLENTY && (await this.#remaining()) >= PLENTY) return;
    const latest = { remaining, atMs: this.#context.now() };
    this.#last = Promise.resolve(latest);
    // A cache error is ignored, because the caller must still get the reply, which may be that of a purchase.
    await this.#context.cache.set(this.#entry, latest).catch(() => {});
  }

  /** The allowance refills at one call a second. The jitter keeps waiting passes from returning together. */
  putOff(short = FLOOR.urgent): Stop {
    const ms = Math.ceil(short * SECOND * (1 + this.#context.random()));
    const message = "the project's Hetzner request allowance is low; waiting for it to refill";
    return new Stop(wait(ms, 'RateLimited', message, Math.max(ms, MINUTE)));
  }

  async #remaining(): Promise<number> {
    const last = await (this.#last ??= this.#context.cache.get(this.#entry));
    if (!last) return Infinity;
    const ageMs = this.#context.now() - last.atMs;
    // A reading from a clock that is far ahead would block every call until that time came.
    return ageMs < -MINUTE ? Infinity : last.remaining + Math.max(0, ageMs) / SECOND;
  }
}
