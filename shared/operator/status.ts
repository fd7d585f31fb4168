import { timestamp } from '../util/duration.ts';
import type { JsonObject } from '../util/json.ts';
import type { Condition } from './fields.ts';
import type { Outcome } from './outcome.ts';
import { outcomeOf, Stop } from './stop.ts';

const MAX_MESSAGE = 2000;

export const conditionsOf = (status: unknown): Condition[] =>
  (status as { conditions?: Condition[] } | undefined)?.conditions ?? [];

export const conditionOf = (object: { status?: unknown }, type: string): Condition | undefined =>
  conditionsOf(object.status).find((each) => each.type === type);

export const isTrue = (object: { status?: unknown }, type: string): boolean =>
  conditionOf(object, type)?.status === 'True';

/** The status that a pass is working towards. The runtime saves it on every exit, if it differs. */
export class StatusDraft<Status> {
  readonly #before: Condition[];
  readonly #generation: number | undefined;
  readonly #now: () => number;
  #fields: JsonObject;

  constructor(status: unknown, generation: number | undefined, now: () => number) {
    this.#fields = { ...(status as JsonObject | undefined) };
    this.#before = conditionsOf(status);
    this.#generation = generation;
    this.#now = now;
  }

  get current(): Readonly<Partial<Status>> {
    return this.#fields as Partial<Status>;
  }

  /** Undefined removes a field. */
  set(fields: Partial<Status>): void {
    this.#fields = { ...this.#fields, ...fields };
  }

  find(type: string): Condition | undefined {
    return conditionsOf(this.#fields).find((each) => each.type === type);
  }

  /** Keep clocks and request ids out of the message, or every pass writes. */
  condition(type: string, holds: boolean | 'Unknown', reason: string, message = ''): void {
    const status = holds === 'Unknown' ? holds : holds ? 'True' : 'False';
    const before = this.#before.find((each) => each.type === type);
    const next: Condition = {
      type,
      status,
      reason,
      message: message.slice(0, MAX_MESSAGE),
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(this.#now()),
      observedGeneration: this.#generation,
    };
    const all = conditionsOf(this.#fields);
    const conditions = this.find(type)
      ? all.map((each) => (each.type === type ? next : each))
      : [...all, next];
    this.#fields = { ...this.#fields, conditions };
  }

  drop(type: string): void {
    if (!this.find(type)) return;
    const rest = conditionsOf(this.#fields).filter((each) => each.type !== type);
    this.#fields = { ...this.#fields, conditions: rest.length > 0 ? rest : undefined };
  }

  /** Runs a step and reports it in a condition. A `Stop` brings its own reason; other errors get `reasons.failed`. */
  async step<T>(type: string, reasons: { ok: string; failed: string }, run: () => Promise<T>): Promise<T> {
    try {
      const result = await run();
      this.condition(type, true, reasons.ok);
      return result;
    } catch (error) {
      const outcome = outcomeOf(error, reasons.failed);
      this.condition(type, false, outcome.reason, outcome.message);
      throw new Stop(outcome);
    }
  }

  /** Sets `Ready`: True when these conditions are, else with the reason of the first that is not, or of the pass. */
  summarize(outcome: Outcome, required: readonly string[] = []): void {
    const trouble = outcome.type === 'failed' || outcome.type === 'stalled' ? outcome : undefined;
    const unmet = required.map((type) => this.find(type)).filter((each) => each?.status !== 'True');
    const waiting = outcome.type === 'wait' ? outcome : { reason: 'Pending', message: '' };
    const problem = trouble ?? (unmet.length > 0 ? (unmet.find(Boolean) ?? waiting) : undefined);
    this.condition('Ready', !problem, problem?.reason ?? 'Ready', problem?.message);
  }
}
