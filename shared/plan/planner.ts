import pLimit from 'p-limit';
import type { Change } from '../../events/schema.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { createContext } from '../controller/context.ts';
import { passRequest, runPass } from '../controller/pass.ts';
import { describeChange, namespaceToList, routeChange, selectFor } from '../dispatch/routes.ts';
import { requestFor, type KubeCall } from '../effects/kube-operation.ts';
import { Kube } from '../effects/kube.ts';
import type { Interceptor, World } from '../effects/operation.ts';
import { hasStatus, KubeError } from '../kube/request.ts';
import { sameKind, type Kind } from '../kube/types.ts';
import { concerns } from '../operator/controller.ts';
import type { KindDeclaration } from '../operator/declaration.ts';
import { describeKey, type Key } from '../operator/key.ts';
import { isKindOperator, type Operator } from '../operator/operator.ts';
import { dueInMs, type Outcome } from '../operator/outcome.ts';
import { SECOND } from '../util/duration.ts';
import { succeeded } from '../util/http.ts';
import { changeOf, type ObjectChange } from './changes.ts';
import { Draft, type Action } from './draft.ts';
import { eventFor } from './wakes.ts';
import { planWrite, type Edit, type Simulation } from './writes.ts';

const MAX_PASSES_PER_KEY = 6;
const PASSES_AT_ONCE = 8;
/** A wait up to this long, after a write, means "look again at once". */
const PROMPT_MS = SECOND;

type Place = Omit<Key, 'cluster'>;

/** What the passes over one key would do. */
export interface Step extends Place {
  function: string;
  /** Absent for a loop over the whole cluster. */
  kind?: string;
  cause: string;
  actions: Action[];
  /** Of its last pass; absent if the plan had to stop in the middle of it. */
  outcome?: Outcome;
  /** Why the plan could not follow this key to its end. */
  stop?: string;
  /** Such as a pod template that is waiting. */
  notes?: string[];
}

export interface Plan {
  version: 1;
  objects: ObjectChange[];
  steps: Step[];
  /** What it took for granted, such as that a Deployment starts its pods. */
  assumptions: string[];
  /** By currency: how much more an hour would cost. */
  cost?: { hourly: number; currency?: string }[];
}

export const hasChanges = ({ objects, steps }: Plan): boolean =>
  objects.length > 0 || steps.some(({ actions }) => actions.length > 0);

export interface PlanOptions {
  cluster: string;
  settings: ClusterSettings;
  world: World;
  /** Those that planned writes may wake. */
  operators: readonly Operator[];
  now?: () => number;
  /** They see each call of each pass. */
  taps?: readonly Interceptor[];
}

interface Progress {
  step: Step;
  passes: number;
  due: boolean;
}

/** Runs real passes over a draft of the world, and then the passes that their writes would cause. */
export class Planner {
  readonly assumptions: string[] = [];
  readonly simulation: Simulation;
  /** Reads the cluster as the plan has left it so far. */
  readonly kube: Kube;
  readonly #options: Required<PlanOptions>;
  readonly #draft = new Draft({ checks: true });
  readonly #keys = new Map<Operator, Map<string, Progress>>();
  readonly #served = new Map<Operator, Promise<boolean>>();

  constructor({ now = Date.now, taps = [], ...options }: PlanOptions) {
    this.#options = { ...options, now, taps };
    const { world } = options;
    const { overlay } = this.#draft;
    this.simulation = { overlay, send: (request) => world.connection.send(request), checks: true, now };
    this.kube = createContext({
      ...options,
      taps: [this.#draft.interceptor({ actions: [], edits: [] }, now)],
    }).kube;
  }

  wake(operator: Operator, { namespace, name }: Place, cause: string): void {
    const { declaration } = operator;
    const keys = this.#keys.get(operator) ?? new Map<string, Progress>();
    const id = describeKey({ cluster: '', namespace, name });
    const kind = declaration.keyedBy === 'object' ? declaration.kind.kind : undefined;
    const step = { function: declaration.name, kind, namespace, name, cause, actions: [] };
    this.#keys.set(operator, keys.set(id, { step, passes: 0, ...keys.get(id), due: true }));
  }

  /** As a resync does. With a namespace, only the objects in it. */
  async wakeAll(namespace?: string, operators = this.#options.operators): Promise<void> {
    const wakeOne = async (operator: Operator): Promise<void> => {
      const { declaration } = operator;
      const { keyedBy, kind } = declaration;
      if (namespace !== undefined && (keyedBy === 'cluster' || !kind.namespaced)) return;
      if (keyedBy === 'cluster') return this.wake(operator, {}, 'resync');
      const objects = await this.kube.listIfServed(kind, {
        namespace,
        metadataOnly: !declaration.foreign?.fieldSelector,
      });
      for (const object of objects ?? [])
        if (concerns(declaration, object)) this.wake(operator, object.metadata, 'resync');
    };
    await Promise.all(operators.map(wakeOne));
  }

  /** Plans a write that a person would make. A refusal throws `KubeError`. */
  async write(call: KubeCall, request = requestFor(call)): Promise<Edit> {
    const { reply, edit } = await planWrite(this.simulation, call, request);
    if (!edit || !succeeded(reply)) throw new KubeError(reply);
    await this.follow([edit]);
    return edit;
  }

  /** Also deletes the objects of our kinds that it owns, as the garbage collector would. */
  async delete(kind: Kind, { namespace, name }: Place): Promise<Edit> {
    const edit = await this.write({
      verb: 'delete',
      kind,
      namespace,
      name,
      body: { propagationPolicy: 'Background' },
    });
    // Dependents go only once their owner has, and what a finalizer does is planned by its pass.
    if (edit.entry.planned) return edit;
    for (const { declaration } of this.#options.operators.filter(isKindOperator)) {
      const objects = await this.kube
        .listIfServed(declaration.kind, { namespace, metadataOnly: true })
        .catch(() => []);
      for (const { metadata } of objects ?? []) {
        const [owner, ...others] = metadata.ownerReferences ?? [];
        if (owner && others.length === 0 && owner.uid === edit.previous?.metadata.uid)
          await this.delete(declaration.kind, metadata);
      }
    }
    return edit;
  }

  /** Wakes what these writes would wake. As in a real run, a key is not woken by its own. */
  async follow(edits: readonly Edit[], writer?: Step): Promise<void> {
    for (const operator of this.#options.operators) {
      const { declaration } = operator;
      for (const edit of edits) {
        const change = eventFor(declaration, edit);
        if (!change) continue;
        const { keys, needsList } = routeChange(declaration, change);
        if (needsList && declaration.keyedBy === 'object')
          keys.push(...(await this.#usersOf(change, declaration)));
        const deletes =
          !edit.entry.planned ||
          (edit.entry.planned.metadata.deletionTimestamp && !edit.previous?.metadata.deletionTimestamp);
        const isEcho = ({ namespace, name }: Place): boolean =>
          !deletes &&
          writer?.function === declaration.name &&
          writer.namespace === namespace &&
          writer.name === name;
        for (const key of keys) if (!isEcho(key)) this.wake(operator, key, describeChange(change));
      }
    }
  }

  async run(): Promise<Plan> {
    const limit = pLimit(PASSES_AT_ONCE);
    const { operators } = this.#options;
    const dueOf = (operator: Operator): Progress[] =>
      [...(this.#keys.get(operator)?.values() ?? [])].filter(({ due }) => due);
    const order = [...new Set([...operators, ...this.#keys.keys()])];
    while (order.some((operator) => dueOf(operator).length > 0)) {
      for (const operator of order)
        await Promise.all(dueOf(operator).map((progress) => limit(() => this.#pass(operator, progress))));
    }
    const { overlay, revealed } = this.#draft;
    const steps = order.flatMap((operator) => [...(this.#keys.get(operator)?.values() ?? [])]);
    return {
      version: 1,
      objects: overlay.entries.flatMap((entry) => changeOf(entry, revealed) ?? []),
      steps: steps.filter(({ passes }) => passes > 0).map(({ step }) => step),
      assumptions: this.assumptions,
    };
  }

  /** A user who may list only some kinds still gets a plan for those. */
  async #usersOf(change: Change, declaration: KindDeclaration): Promise<Place[]> {
    const { settings, now } = this.#options;
    const { kind } = declaration;
    try {
      const objects = await this.kube.listIfServed(kind, { namespace: namespaceToList(declaration, change) });
      const users = selectFor(declaration, { change }, objects ?? [], { settings, nowMs: now() });
      return users.map(({ metadata }) => metadata);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      const assumption = `no ${kind.kind} is affected, since these credentials may not list them`;
      if (!this.assumptions.includes(assumption)) this.assumptions.push(assumption);
      return [];
    }
  }

  async #pass(operator: Operator, progress: Progress): Promise<void> {
    const { step } = progress;
    progress.due = false;
    // The outside system knows nothing of the planned call, so another pass would plan it again.
    const outside = step.actions.findLast(({ system }) => system !== 'kube');
    if (outside) step.stop ??= `its next pass depends on what comes of "${outside.words}"`;
    if (progress.passes >= MAX_PASSES_PER_KEY)
      step.stop ??= `it had not settled after ${progress.passes} passes`;
    if (step.stop || !(await this.#isServed(operator))) return;

    progress.passes++;
    const { cluster, settings, world, now, taps } = this.#options;
    const key = { cluster, namespace: step.namespace, name: step.name };
    const request = passRequest({ settings, world, now, taps, operator, key, cause: step.cause });
    const { result, actions, edits, stoppedAt } = await this.#draft.pass(request, runPass);

    const { outcome } = result;
    step.actions.push(...actions);
    if (result.notes ?? step.notes) step.notes = result.notes;
    step.outcome = stoppedAt ? undefined : outcome;
    const call = stoppedAt === actions.at(-1)?.words ? 'that call' : `"${stoppedAt}"`;
    if (stoppedAt) step.stop = `the result of ${call} cannot be known beforehand`;
    if (outcome.type !== 'failed' && dueInMs(outcome) <= PROMPT_MS && edits.length > 0) progress.due = true;
    await this.follow(edits, step);
  }

  /** A loop over the cluster does nothing where its kind has no CRD. */
  #isServed(operator: Operator): Promise<boolean> {
    const { keyedBy, kind } = operator.declaration;
    const ask = async (): Promise<boolean> => {
      if (keyedBy === 'object' || this.simulation.overlay.entries.some((entry) => sameKind(entry.kind, kind)))
        return true;
      const reply = await this.kube.send({ verb: 'list', kind, metadataOnly: true, query: { limit: 1 } });
      return reply.status !== 404;
    };
    const served = this.#served.get(operator) ?? ask();
    this.#served.set(operator, served);
    return served;
  }
}

/** Plans a pass over each of these keys, and the passes that they would cause. */
export function planKeys(
  options: PlanOptions,
  keys: readonly { operator: Operator; key: Place }[],
): Promise<Plan> {
  const planner = new Planner(options);
  for (const { operator, key } of keys) planner.wake(operator, key, 'request');
  return planner.run();
}
