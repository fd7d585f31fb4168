import { describeIssues } from '../errors.ts';
import type { Fields } from '../json.ts';
import { hasStatus } from '../kube/request.ts';
import type { Key } from '../queue/message.ts';
import { combine, done, stalled, wait, type Outcome } from '../queue/outcome.ts';
import { Children } from './children.ts';
import type { Context } from './context.ts';
import { emitEvent, type Notice } from './events.ts';
import type { KindOperator, Pass } from './operator.ts';
import type { Trace } from './seam.ts';
import { StatusDraft } from './status.ts';
import { attempt, outcomeOf } from './stop.ts';
import { Subject } from './subject.ts';

export const PAUSED = 'outboard.dev/paused';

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
  const subject = new Subject(kind, object, guarded ? finalizer : undefined, stages.trace);
  const context = stages.context(() => subject.ensureFinalizer(kube));
  const status = new StatusDraft<Fields>(object.status, generation, context.now);
  if ('observedGeneration' in declaration.status.shape) status.set({ observedGeneration: generation });

  const notices: Notice[] = [];
  const pass: Pass<unknown, unknown> = {
    ...context,
    object: { ...object, spec: spec.data },
    status,
    children: new Children(context, object),
    annotate: (changes, words) => subject.annotate(kube, changes, words),
    patch: async (patch, words) => {
      await subject.ensureFinalizer(kube);
      await subject.patch(kube, patch, words);
    },
    saveStatus: async () => {
      await subject.ensureFinalizer(kube);
      await subject.saveStatus(kube, status.current);
    },
    event: (type, reason, message) => void notices.push({ type, reason, message }),
  };

  const reached = await stages.reconcile(async () => {
    if (deletionTimestamp) return operator.finalize?.(pass);
    if (!spec.success) return stalled('InvalidSpec', describeIssues(spec.error, 'spec'));
    return operator.reconcile(pass);
  });

  const { exit } = stages;
  const finalized = !!deletionTimestamp && reached.type === 'done';
  const saving = await attempt(async () => {
    if (finalized) return subject.removeFinalizer(exit.kube);
    const finalizerAdded = await addFinalizer(subject, exit);
    const outcome = finalizerAdded.type === 'wait' ? reached : combine(finalizerAdded, reached);
    if (operator.conclude) operator.conclude(pass, outcome);
    else status.summarize(outcome);
    const wrote = await subject.saveStatus(exit.kube, status.current);
    const troubled = outcome.type === 'failed' || outcome.type === 'stalled';
    if (wrote && troubled && !notices.some(({ reason }) => reason === outcome.reason)) {
      notices.push({ type: 'Warning', reason: outcome.reason, message: outcome.message });
    }
    return finalizerAdded;
  }, 'StatusNotSaved');
  for (const notice of notices) await emitEvent(exit, object, notice);
  return { outcome: combine(reached, saving), gone: finalized && saving.type === 'done' };
}

/** For a pass that wrote nothing before its exit. Losing the race costs only another pass. */
async function addFinalizer(subject: Subject, { kube }: Context): Promise<Outcome> {
  try {
    await subject.ensureFinalizer(kube);
    return done;
  } catch (error) {
    if (hasStatus(error, 404)) return done;
    if (hasStatus(error, 409)) return wait(250, 'Conflict', 'the object changed during the pass', 30_000);
    return outcomeOf(error, 'FinalizerNotAdded');
  }
}
