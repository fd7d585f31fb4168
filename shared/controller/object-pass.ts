import type { Trace } from '../effects/operation.ts';
import { hasStatus } from '../kube/request.ts';
import type { Context } from '../operator/context.ts';
import { PAUSED } from '../operator/declaration.ts';
import { emitEvent, type EventContent } from '../operator/events.ts';
import type { Key } from '../operator/key.ts';
import type { KindOperator, Pass } from '../operator/operator.ts';
import { combine, done, stalled, wait, type Outcome } from '../operator/outcome.ts';
import { StatusDraft } from '../operator/status.ts';
import { attempt, outcomeOf } from '../operator/stop.ts';
import { describeIssues } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { ChildWriter } from './children.ts';
import { ObjectPatcher } from './object-patcher.ts';

/** A pass has two stages. The second has time of its own, so that status is saved after a timeout too. */
export interface Stages {
  trace: Trace;
  /** A context for the reconciler's stage. */
  context(beforeWrite?: () => Promise<void>): Context;
  /** Runs the reconciler's stage to its end or its deadline. */
  reconcile(run: () => Promise<Outcome | void>): Promise<Outcome>;
  exit: Context;
}

export interface Ending {
  outcome: Outcome;
  gone?: boolean;
}

export async function passOverObject(operator: KindOperator, key: Key, stages: Stages): Promise<Ending> {
  const { declaration } = operator;
  const { kind, finalizer } = declaration;
  const { kube } = stages.context();
  const object = await kube.get(kind, key.name ?? '', key.namespace);
  if (!object || declaration.manages?.(object) === false) return { outcome: done, gone: true };

  const { annotations, deletionTimestamp, finalizers, generation } = object.metadata;
  if (annotations?.[PAUSED] === 'true')
    return { outcome: stalled('Paused', `remove the annotation ${PAUSED}`) };
  if (deletionTimestamp && !finalizers?.includes(finalizer ?? '')) return { outcome: done, gone: true };

  const spec = declaration.spec.safeParse(object.spec ?? {});
  const { needsFinalizer } = declaration;
  const guarded =
    !!deletionTimestamp ||
    !needsFinalizer ||
    (spec.success && needsFinalizer({ ...object, spec: spec.data }));
  const patcher = new ObjectPatcher(kind, object, guarded ? finalizer : undefined, stages.trace);
  const context = stages.context(() => patcher.ensureFinalizer(kube));
  const status = new StatusDraft<JsonObject>(object.status, generation, context.now);
  if ('observedGeneration' in declaration.status.shape) status.set({ observedGeneration: generation });

  const events: EventContent[] = [];
  const pass: Pass<unknown, unknown> = {
    ...context,
    object: { ...object, spec: spec.data },
    status,
    children: new ChildWriter(context, object),
    annotate: (changes, words) => patcher.annotate(kube, changes, words),
    patch: async (patch, words) => {
      await patcher.ensureFinalizer(kube);
      await patcher.patch(kube, patch, words);
    },
    saveStatus: async () => {
      await patcher.ensureFinalizer(kube);
      await patcher.saveStatus(kube, status.current);
    },
    event: (type, reason, message) => void events.push({ type, reason, message }),
  };

  const reached = await stages.reconcile(async () => {
    if (deletionTimestamp) return operator.finalize?.(pass);
    if (!spec.success) return stalled('InvalidSpec', describeIssues(spec.error, 'spec'));
    return operator.reconcile(pass);
  });

  const { exit } = stages;
  const finalized = !!deletionTimestamp && reached.type === 'done';
  const saving = await attempt(async () => {
    if (finalized) return patcher.removeFinalizer(exit.kube);
    const finalizerAdded = await addFinalizer(patcher, exit);
    const outcome = finalizerAdded.type === 'wait' ? reached : combine(finalizerAdded, reached);
    if (operator.conclude) operator.conclude(pass, outcome);
    else status.summarize(outcome);
    // Never Ready while stalled, whatever `conclude` made of the other conditions.
    if (outcome.type === 'stalled' && status.find('Ready')?.status === 'True') status.summarize(outcome);
    const wrote = await patcher.saveStatus(exit.kube, status.current);
    const troubled = outcome.type === 'failed' || outcome.type === 'stalled';
    if (wrote && troubled && !events.some(({ reason }) => reason === outcome.reason)) {
      events.push({ type: 'Warning', reason: outcome.reason, message: outcome.message });
    }
    return finalizerAdded;
  }, 'StatusNotSaved');
  for (const event of events) await emitEvent(exit, object, event);
  return { outcome: combine(reached, saving), gone: finalized && saving.type === 'done' };
}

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
