import type { Trace } from '../effects/operation.ts';
import { isSelected } from '../kube/list-selectors.ts';
import { hasStatus } from '../kube/request.ts';
import type { Context } from '../operator/context.ts';
import { PAUSED, type Resource } from '../operator/declaration.ts';
import { emitEvent, type EventContent } from '../operator/events.ts';
import type { Key } from '../operator/key.ts';
import type { KindOperator, Pass } from '../operator/operator.ts';
import { combine, done, stalled, wait, type Outcome, type Unfinished } from '../operator/outcome.ts';
import { expectsReady, unreadinessOf, type Unready } from '../operator/readiness.ts';
import { conditionOf, conditionsOf, isTrue, StatusDraft } from '../operator/status.ts';
import { attempt, outcomeOf } from '../operator/stop.ts';
import { HOUR } from '../util/duration.ts';
import { describeIssues } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { ChildWriter } from './children/writer.ts';
import { conclude, TEMPLATE_HELD } from './conclude.ts';
import { ObjectPatcher } from './object-patcher.ts';
import { refuseUnknownFields } from './unknown-fields.ts';

/** A pass has two stages. The second has time of its own, so that status is saved after a timeout too. */
export interface Stages {
  trace: Trace;
  /** A context for the reconciler's stage. */
  context(beforeWrite?: () => Promise<void>): Context;
  readAhead: Pass<unknown, unknown>['readAhead'];
  /** Runs the reconciler's stage to its end or its deadline. */
  reconcile(run: () => Promise<Outcome | void>): Promise<Outcome>;
  exit: Context;
  /** From now on, outside effects count as this object's. */
  limitEffects(object: Resource): void;
  /** Set once an effect was refused for being repeated. */
  refusedEffect(): Unfinished | undefined;
  /** Whether this outcome comes with an API error that has not lasted yet. */
  isPassingError(outcome: Unfinished, object: { wasReady: boolean }): boolean;
}

export interface Ending {
  outcome: Outcome;
  gone?: boolean;
  notes?: string[];
  unready?: Unready | 'expected';
  skipped?: boolean;
}

export async function passOverObject(operator: KindOperator, key: Key, stages: Stages): Promise<Ending> {
  const { declaration } = operator;
  const { kind, finalizer, foreign } = declaration;
  const { kube } = stages.context();
  const object = await kube.get(kind, key.name ?? '', key.namespace);
  if (!object || declaration.manages?.(object) === false) return { outcome: done, gone: true };

  const { annotations, finalizers, generation } = object.metadata;
  const leaving = !!object.metadata.deletionTimestamp || !isSelected(object, foreign);
  if (leaving && !finalizers?.includes(finalizer ?? '')) return { outcome: done, gone: true };
  if (annotations?.[PAUSED] === 'true')
    return { outcome: stalled('Paused', `remove the annotation ${PAUSED}`), skipped: true };

  const spec = declaration.spec.safeParse(object.spec ?? {});
  const { needsFinalizer } = declaration;
  const guarded =
    leaving || !needsFinalizer || (spec.success && needsFinalizer({ ...object, spec: spec.data }));
  const patcher = new ObjectPatcher(kind, object, guarded ? finalizer : undefined, stages.trace);
  const context = stages.context(() => patcher.ensureFinalizer(kube));
  const status = new StatusDraft<JsonObject>(object.status, generation, context.now);
  if ('observedGeneration' in declaration.status.shape) status.set({ observedGeneration: generation });

  let events: EventContent[] = [];
  const children = new ChildWriter(context, object, { foreign: !!foreign });
  const pass: Pass<unknown, JsonObject> = {
    ...context,
    object: { ...(object as Resource<unknown, JsonObject>), spec: spec.data },
    status,
    children,
    readAhead: stages.readAhead,
    annotate: (changes, words) => patcher.annotate(kube, changes, words),
    patch: async (patch, words) => {
      await patcher.ensureFinalizer(kube);
      await patcher.patch(kube, patch, words);
    },
    saveStatus: async () => {
      await patcher.ensureFinalizer(kube);
      if (!foreign) await patcher.saveStatus(kube, status.current);
    },
    event: (type, reason, message) => void events.push({ type, reason, message }),
  };

  if (!leaving) stages.limitEffects(object);
  let unknown: Unfinished | undefined;
  const returned = await stages.reconcile(async () => {
    if (leaving) return operator.finalize?.(pass);
    if (!spec.success) return stalled('InvalidSpec', describeIssues(spec.error, 'spec'));
    if (declaration.unknownFields === 'stall')
      unknown = await refuseUnknownFields(kube, kind, object, spec.data);
    return unknown ?? operator.reconcile(pass);
  });
  const byChild = [...children.problems].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, problem]) => problem);
  const imposed = [unknown, stages.refusedEffect(), ...byChild].filter((each) => each !== undefined);
  const reached = leaving || imposed.length === 0 ? returned : combine(returned, ...imposed);

  const { exit } = stages;
  const finalized = leaving && reached.type === 'done';
  const saving = await attempt(async () => {
    if (finalized) return patcher.removeFinalizer(exit.kube);
    const finalizerAdded = await addFinalizer(patcher, exit);
    const outcome = finalizerAdded.type === 'wait' ? reached : combine(finalizerAdded, reached);
    if (foreign) {
      // Its status is not ours, so an Event is all that can report on it.
      if (isTrouble(outcome) && !stages.isPassingError(outcome, { wasReady: false }))
        events.push({ type: 'Warning', reason: outcome.reason, message: outcome.message, onceEveryMs: HOUR });
      return finalizerAdded;
    }
    const holds = [...children.holds.values()];
    const isImposed = outcome.type === 'stalled' && imposed.some(({ reason }) => reason === outcome.reason);
    conclude(operator, pass, { outcome, holds, imposed: isImposed });
    if (keepsConditions(object, outcome, stages)) {
      events = events.filter(({ type }) => type !== 'Warning');
      // The other fields may record what this pass has done.
      const { conditions, observedGeneration } = patcher.savedStatus;
      if (stages.trace.changes.length > 0)
        await patcher.saveStatus(exit.kube, { ...status.current, conditions, observedGeneration });
      return finalizerAdded;
    }
    const wrote = await patcher.saveStatus(exit.kube, status.current);
    if (wrote && isTrouble(outcome) && !events.some(({ reason }) => reason === outcome.reason)) {
      events.push({ type: 'Warning', reason: outcome.reason, message: outcome.message });
    }
    return finalizerAdded;
  }, 'StatusNotSaved');
  for (const event of events) await emitEvent(exit, object, event);
  const held = conditionOf({ status: status.current }, TEMPLATE_HELD)?.message;
  const ending = { outcome: combine(reached, saving), gone: finalized && saving.type === 'done' };
  const unready = expectsReady(declaration, object) ? unreadinessOf(declaration, patcher.latest) : 'expected';
  return { ...ending, ...(held && { notes: [held] }), ...(unready && { unready }) };
}

const isTrouble = (outcome: Outcome): outcome is Unfinished =>
  outcome.type === 'failed' || outcome.type === 'stalled';

/** One refused or lost call says nothing about the object, and the pass is about to be repeated. */
const keepsConditions = (object: Resource, outcome: Outcome, stages: Stages): boolean =>
  (outcome.type === 'failed' || outcome.type === 'wait') &&
  !object.metadata.deletionTimestamp &&
  conditionsOf(object.status).length > 0 &&
  stages.isPassingError(outcome, { wasReady: isTrue(object, 'Ready') });

/** Adds the finalizer after a pass that made no other write. A conflict only costs another pass. */
async function addFinalizer(patcher: ObjectPatcher, { kube }: Context): Promise<Outcome> {
  try {
    await patcher.ensureFinalizer(kube);
    return done;
  } catch (error) {
    if (hasStatus(error, 404)) return done;
    if (hasStatus(error, 409)) return wait(250, 'Conflict', 'the object changed during the pass', 30_000);
    return outcomeOf(error, 'FinalizerNotAdded');
  }
}
