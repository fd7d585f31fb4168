import { createHash } from 'node:crypto';
import * as z from 'zod';
import { FIELD_MANAGER } from '../effects/kube-operation.ts';
import type { Interceptor, Operation, World } from '../effects/operation.ts';
import type { ItemId } from '../effects/table.ts';
import { ownsKind, type Declaration, type Resource } from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import type { Unfinished } from '../operator/outcome.ts';
import { Stop } from '../operator/stop.ts';
import { HOUR, MINUTE, SECOND } from '../util/duration.ts';
import { messageOf } from '../util/errors.ts';
import type { Reply } from '../util/http.ts';
import { mapLeaves, parseJson } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';
import type { Log } from '../util/telemetry.ts';
import { ownsPath } from './children/managed-fields.ts';

/** On an object: any new value counts as an edit, and so lets a stopped effect run again. */
export const RETRY = 'outboard.dev/retry';
export const REPEATED_EFFECT = 'RepeatedEffect';

/**
 * How many passes may make an effect at once, and at all. An effect is known by its words, and also by its target,
 * in case the words hold a new name each time. One target also serves honest series of effects, so it gets more.
 */
export const EFFECT_LIMITS = { words: { free: 5, most: 10 }, target: { free: 25, most: 30 } };
const FIRST_GAP_MS = 2 * SECOND;
/** An effect that has not been needed for this long has helped. */
const FORGET_AFTER_MS = 6 * HOUR;
/** An upsert with the same answer at this pace is a resync, and no fight. */
const RESYNC_GAP_MS = 9 * MINUTE;
const ITEM_LIFETIME_MS = 30 * 24 * HOUR;
const MAX_REMEMBERED = 64;

const countsSchema = z.record(
  z.string(),
  z.object({ passes: z.number(), at: z.number(), exchange: z.string().optional() }),
);
type Counts = z.infer<typeof countsSchema>;
type Limit = (typeof EFFECT_LIMITS)['words'];

interface Made {
  exchange: string | undefined;
  limit: Limit;
}

interface LimitedPass {
  operator: { declaration: Declaration };
  key: Key;
  world: World;
  log: Log;
  now(): number;
}

const hash = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);

/** Undefined if the answer holds a secret, which may be a new one each time. */
function exchangeOf({ input }: Operation<unknown>, result: unknown): string | undefined {
  let issued = false;
  mapLeaves(result, (leaf) => (issued ||= leaf instanceof Secret));
  return issued ? undefined : hash(input, result);
}

/** Someone else's kind may have no generation, and is often driven by its labels and annotations. */
function editsOf({ metadata, status, ...content }: Resource): unknown {
  const { generation, labels, annotations = {}, managedFields = [] } = metadata;
  const ours = managedFields.filter(({ manager }) => manager === FIELD_MANAGER);
  const theirs = Object.entries(annotations).filter(
    ([name]) => !ours.some((entry) => ownsPath(entry, 'metadata', 'annotations', name)),
  );
  const revealed = (leaf: unknown) => (leaf instanceof Secret ? hash(unseal(leaf)) : leaf);
  return [generation ?? mapLeaves(content, revealed), labels, theirs];
}

/** It grows fourfold, from 2 s to 8.5 minutes. */
const gapAfter = (passes: number, { free }: Limit): number => FIRST_GAP_MS * 4 ** (passes - free);

/** The count after one more pass has made the effect. */
function counted(before: Counts[string] | undefined, { exchange, limit }: Made, at: number) {
  // A repeat that we have slowed down ourselves is no resync.
  const paceMs = Math.max(RESYNC_GAP_MS, 2 * gapAfter(before?.passes ?? 0, limit));
  const resync = !!exchange && before?.exchange === exchange && at - before.at >= paceMs;
  return { passes: resync ? 1 : (before?.passes ?? 0) + 1, at, exchange };
}

/** Why the effect may not run now. */
export function refusalOf(
  words: string,
  { passes, at }: Counts[string],
  limit: Limit,
  nowMs: number,
): Unfinished | undefined {
  const { free, most } = limit;
  const withinMs = at + gapAfter(passes, limit) - nowMs;
  if (passes < free || (passes < most && withinMs <= 0)) return undefined;
  const found = `"${words}" has been done ${passes} times while this object was not edited, and is needed again`;
  const fix = `find what undoes it, then edit the spec or give the annotation ${RETRY} a new value`;
  return passes < most
    ? {
        type: 'stalled',
        reason: REPEATED_EFFECT,
        message: `${found}, so it is slowed down; ${fix}`,
        withinMs,
      }
    : { type: 'stalled', reason: REPEATED_EFFECT, message: `${found}, so it is stopped; ${fix}` };
}

/**
 * Slows, and then stops, an outside write that pass after pass makes for an unedited object. It is the innermost
 * interceptor, so plans and replays never reach it, and a recording keeps its refusal as the answer to the call.
 */
export class EffectLimiter implements Interceptor {
  /** The first refusal, also where the reconciler has caught it. */
  refusal: Unfinished | undefined;
  /** Goes outside all other interceptors, so that it also sees the refusal in a replay. */
  readonly observer: Interceptor = {
    call: (operation, next) =>
      next(operation).catch((error: unknown) => {
        if (error instanceof Stop && error.outcome.reason === REPEATED_EFFECT) this.refusal ??= error.outcome;
        throw error;
      }),
  };
  readonly #request: LimitedPass;
  readonly #made = new Map<string, Made>();
  #edit: string | undefined;
  #counts: Promise<Counts> | undefined;
  #admitted = false;

  constructor(request: LimitedPass) {
    this.#request = request;
  }

  /** Nothing is limited before this. Cleaning up after a deleted object is never limited. */
  watch(object: Resource): void {
    const { uid, generation, annotations } = object.metadata;
    const edit = ownsKind(this.#request.operator.declaration) ? generation : editsOf(object);
    this.#edit = hash(uid, edit, annotations?.[RETRY]);
  }

  async call<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T> {
    const { system, target, words, writes, recurring } = operation;
    if (!this.#edit || !writes || recurring || system === 'kube' || system === 'cache')
      return next(operation);
    const counts = await (this.#counts ??= this.#read());
    const limits = new Map([
      [hash(system, words), EFFECT_LIMITS.words],
      [hash(system, target), EFFECT_LIMITS.target],
    ]);
    // A pass that has begun to repeat itself may finish, or it could revoke a key and not issue the next.
    for (const [id, limit] of this.#admitted ? [] : limits) {
      const refusal = counts[id] && refusalOf(words, counts[id], limit, this.#request.now());
      if (refusal) throw new Stop(refusal);
    }

    const result = await next(operation);
    if (operation.http && (result as Reply).status >= 300) return result;
    this.#admitted ||= [...limits].some(([id, { free }]) => (counts[id]?.passes ?? 0) >= free - 2);
    for (const [id, limit] of limits) this.#made.set(id, { exchange: exchangeOf(operation, result), limit });
    return result;
  }

  /** Never throws: a count that is lost only lets the effect run once more. */
  async save(): Promise<void> {
    if (!this.#edit || (this.#made.size === 0 && !this.refusal)) return;
    const { world, log, now } = this.#request;
    try {
      const counts = { ...(await this.#counts) };
      for (const [id, made] of this.#made) counts[id] = counted(counts[id], made, now());
      const kept = Object.entries(counts)
        .sort(([, a], [, b]) => b.passes - a.passes || b.at - a.at)
        .slice(0, MAX_REMEMBERED);
      await world.table.update(this.#id(), {
        version: 1,
        edit: this.#edit,
        counts: JSON.stringify(Object.fromEntries(kept)),
        expiresAt: Math.ceil((now() + ITEM_LIFETIME_MS) / SECOND),
      });
    } catch (error) {
      log.warn('could not count the effects of this pass', { error: messageOf(error) });
    }
  }

  async #read(): Promise<Counts> {
    const { world, now } = this.#request;
    const item = await world.table.get(this.#id());
    if (!item || item.edit !== this.#edit) return {};
    const counts = Object.entries(countsSchema.safeParse(parseJson(String(item.counts))).data ?? {});
    return Object.fromEntries(
      counts.filter(
        ([, { passes, at }]) => passes >= EFFECT_LIMITS.words.most || now() - at < FORGET_AFTER_MS,
      ),
    );
  }

  #id(): ItemId {
    const { operator, key } = this.#request;
    const id = [operator.declaration.name, key.namespace, key.name].join('/');
    return { partition: `effects/${key.cluster}`, id };
  }
}
