import { setImmediate as settle } from 'node:timers/promises';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { done, failed, wait } from '../../shared/operator/outcome.ts';
import { keyMessage } from '../../shared/workqueue/message.ts';
import { work } from '../../shared/workqueue/work.ts';
import { seededRandom } from '../support/random.ts';

export const TIMEOUT_MS = 30_000;
/** Each invocation's clock is off by up to this much, either way. */
export const SKEW_MS = 500;
const VISIBILITY_MS = 6 * TIMEOUT_MS;
const CHANGES_END_MS = 20_000;
const FAULTS_END_MS = 120_000;
/** Copies multiply while a key is busy and every send may repeat, so a rare schedule is long. */
const MAX_STEPS = 300_000;

class Fault extends Error {}

/**
 * One seeded run of the real `work`, on a virtual clock, over models of SQS, DynamoDB and Lambda that misbehave.
 * It only keeps a record; `guarantees.ts` judges it.
 */
export class Schedule {
  now = 0;
  /** Each attempt that took a lease, or believed that it had, in order. */
  attempts = [];
  wipes = [];
  /** The names of the faults that struck. */
  struck = new Set();
  quiet = false;
  objects = ['a', 'b'].map((name) => ({ name, version: 0, edited: 0, readyAt: 0, brokenUntil: 0 }));
  #table = new MemoryTable();
  #agenda = [];
  #tokens = 0;

  /** `sabotage` alters each worker's ports, to show that the checks can fail. */
  constructor(seed, sabotage = (worker) => worker) {
    Object.assign(this, { seed, sabotage, random: seededRandom(seed) });
    const { pick } = this.random;
    this.odds = { death: pick([0, 0.02, 0.1]), error: pick([0, 0.03]), repeat: pick([0, 0.1, 0.3]) };
  }

  async run() {
    const { between, pick } = this.random;
    for (let edits = between(2, 8); edits > 0; edits--)
      this.#after(between(0, CHANGES_END_MS), () => this.#edit(pick(this.objects)));
    for (let wipes = pick([0, 0, 1, 3]); wipes > 0; wipes--)
      this.#after(between(0, 40_000), () => this.#wipe());

    for (let step = 0; this.#agenda.length > 0 && step < MAX_STEPS; step++) {
      const { at, act } = this.#agenda.shift();
      this.now = at;
      act();
      await settle();
    }
    this.quiet = this.#agenda.length === 0;
    return this;
  }

  #after(ms, act) {
    const at = this.now + ms;
    this.#agenda.splice(this.#agenda.findLastIndex((each) => each.at <= at) + 1, 0, { at, act });
  }

  #strikes(name, odds) {
    const strikes = this.now < FAULTS_END_MS && this.random.chance(odds);
    if (strikes) this.struck.add(name);
    return strikes;
  }

  #wipe() {
    this.#table.partitions.clear();
    this.wipes.push(this.now);
    this.struck.add('wipe');
  }

  /** A person's edit. It may leave the object needing a wait, or failing for a while. */
  #edit(object) {
    const { pick } = this.random;
    object.edited = ++object.version;
    object.readyAt = this.now + pick([0, 0, 3000, 40_000, 2_000_000]);
    object.brokenUntil = this.now + pick([0, 0, 0, 5000, 30_000]);
    object.retryAfterMs = pick([0, 0, 20_000]);
    this.#announce(object);
  }

  #announce({ name, version }, writer) {
    const message = keyMessage({ cluster: 'test', name }, 'change', `${name}@${version}`);
    const lateMs = this.#strikes('delay', 0.3) ? this.random.between(1000, 15_000) : 0;
    this.#enqueue({ body: JSON.stringify(message), writer }, lateMs);
  }

  /** Deleting either copy of a message deletes it, so its holder's death need not bring it back. */
  #enqueue(entry, delayMs) {
    const receive = () => {
      if (entry.deleted) return;
      this.#after(VISIBILITY_MS, receive);
      void this.#invoke(entry);
    };
    const dueMs = Math.ceil(delayMs / 1000) * 1000 + this.random.between(1, 200);
    this.#after(dueMs, receive);
    if (this.#strikes('duplicate', this.odds.repeat))
      this.#after(dueMs + this.random.between(0, 6000), () => void this.#invoke(entry));
  }

  async #invoke(entry) {
    const { between } = this.random;
    const message = JSON.parse(entry.body);
    const { writer, timer, firstReadAt } = entry;
    const attempt = { name: message.key.name, invokedAt: this.now, writer, timer, firstReadAt };
    const endsAt = this.now + TIMEOUT_MS;
    const skewMs = between(-SKEW_MS, SKEW_MS);

    const step = async (name, ms = between(1, 40)) => {
      const takesMs = this.#strikes('slow call', 0.02) ? between(1000, TIMEOUT_MS) : ms;
      await new Promise((resolve) => this.#after(Math.min(takesMs, endsAt - this.now), resolve));
      if (this.now >= endsAt || this.#strikes(`death ${name}`, this.odds.death / 2)) throw new Fault();
    };
    const call = async (name, effect) => {
      await step(`before ${name}`);
      let result = await effect();
      if (this.#strikes(`lost reply to ${name}`, this.odds.repeat)) {
        await step(`after ${name}`, between(50, 3000));
        result = await effect();
      }
      await step(`after ${name}`);
      if (this.#strikes('error', this.odds.error)) throw new Fault();
      return result;
    };
    const worker = {
      functionName: 'test',
      ...this.#ports(attempt, call),
      now: () => this.now + skewMs,
      random: this.random.next,
      token: () => String(++this.#tokens),
      deadline: endsAt + skewMs,
    };
    try {
      await work(this.sabotage(worker), message, () => this.#pass(attempt, step));
      await step('before acknowledge');
      entry.deleted = true;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }

  #ports(attempt, call) {
    const { firstReadAt: inherited } = attempt;
    const get = (id) => {
      attempt.firstReadAt = inherited ?? this.now;
      return this.#table.get(id);
    };
    const update = async (id, fields, expectation) => {
      const applied = await this.#table.update(id, fields, expectation);
      if (applied && fields.until === 0) attempt.releasedAt ??= this.now;
      if (applied && attempt.acquiredAt === undefined) {
        attempt.acquiredAt = this.now;
        this.attempts.push(attempt);
      }
      return applied;
    };
    const send = ([{ body, delayMs }]) => {
      if (delayMs > 900_000) throw new RangeError('SQS refuses this delay');
      // What the record needs to know travels beside the message. Only a lease's holder sets a new timer.
      const { writer, timer, firstReadAt, acquiredAt } = attempt;
      const origin =
        acquiredAt === undefined
          ? { writer, timer, firstReadAt }
          : { timer: attempt, firstReadAt: acquiredAt };
      if (acquiredAt !== undefined) attempt.timerDueAt = JSON.parse(body).at;
      this.#enqueue({ body, ...origin }, delayMs);
    };
    return {
      table: {
        get: (id) => call('read', () => get(id)),
        update: (id, fields, expectation) =>
          call(fields.until === 0 ? 'release' : 'acquire', () => update(id, fields, expectation)),
      },
      queue: { putBackMs: 1000, send: (messages) => call('send', () => send(messages)) },
    };
  }

  /** A reconciler: it reads live state, may write on condition that its copy is fresh, and works out its wait. */
  async #pass(attempt, step) {
    const object = this.objects.find(({ name }) => name === attempt.name);
    const seen = { ...object };
    const echoes = [];
    Object.assign(attempt, { startedAt: this.now, saw: seen.edited });
    try {
      await step('in the pass', this.random.between(10, 4000));
      if (object.version === seen.version && object.reconciled !== seen.edited) {
        Object.assign(object, { reconciled: seen.edited, version: seen.version + 1 });
        echoes.push(`${object.name}@${object.version}`);
        this.#announce(object, attempt);
        await step('in the pass', this.random.between(10, 500));
      }
    } finally {
      attempt.endedAt = this.now;
    }
    if (this.now < seen.brokenUntil)
      Object.assign(attempt, { outcome: failed('Broken', ''), retryAfterMs: seen.retryAfterMs });
    else attempt.outcome = this.now < seen.readyAt ? wait(seen.readyAt - this.now, 'NotYet') : done;
    return { outcome: attempt.outcome, retryAfterMs: attempt.retryAfterMs, echoes, changes: [] };
  }
}
