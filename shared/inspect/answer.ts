import * as z from 'zod';
import { createContext } from '../controller/context.ts';
import type { Capacity, Usage } from '../operator/capacity.ts';
import type { Resource } from '../operator/declaration.ts';
import { isKindOperator, type Operator } from '../operator/operator.ts';
import { Draft } from '../plan/draft.ts';
import type { Plan, PlanOptions } from '../plan/planner.ts';
import { inspectObject, planObject } from './object.ts';
import type { Child, LiveObject } from './views.ts';

const place = { namespace: z.string().optional(), name: z.string() };

/** What can be asked of one function about one cluster. */
export const questionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('object'), ...place }),
  z.object({ type: z.literal('plan'), ...place }),
  z.object({ type: z.literal('usage') }),
  z.object({
    type: z.literal('capacity'),
    pod: z.object({ namespace: z.string(), name: z.string() }).optional(),
    disruptionPaused: z.boolean().optional(),
  }),
]);
export type Question = z.infer<typeof questionSchema>;

interface Answers {
  object: LiveObject;
  plan: { plan: Plan; children: Child[] };
  usage: Usage;
  capacity: Capacity;
}
/** Undefined where there is no such object, or the function has nothing to do in the cluster. */
export type AnswerTo<Q extends Question> = Answers[Q['type']] | undefined;

export interface Asked extends PlanOptions {
  operator: Operator;
  notesOn?: (object: Resource) => string[];
}

/** Answers from live state, on a workstation or in Lambda. Whatever the operator's code does, it sends no write. */
export const answer = <Q extends Question>(asked: Asked, question: Q) =>
  answerAny(asked, question) as Promise<AnswerTo<Q>>;

async function answerAny(asked: Asked, question: Question): Promise<AnswerTo<Question>> {
  const { operator, now = Date.now } = asked;
  const paused = question.type === 'capacity' && question.disruptionPaused;
  const context = createContext({
    ...asked,
    settings: paused ? { ...asked.settings, disruptionPaused: true } : asked.settings,
    taps: [new Draft({ checks: false }).interceptor({ actions: [], edits: [] }, now)],
  });
  if (isKindOperator(operator)) {
    if (question.type === 'object')
      return inspectObject(context, operator.declaration, question, asked.notesOn);
    return question.type === 'plan' ? planObject(asked, operator, question) : undefined;
  }
  if (question.type === 'usage') return operator.reporter?.usage(context);
  return question.type === 'capacity' ? operator.reporter?.capacity(context, question) : undefined;
}
