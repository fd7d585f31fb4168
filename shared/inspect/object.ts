import type { Interceptor } from '../effects/operation.ts';
import { hasStatus } from '../kube/request.ts';
import { controllerOf, type KubeObject } from '../kube/types.ts';
import type { Context } from '../operator/context.ts';
import { PAUSED, withParsedSpec, type KindDeclaration, type Resource } from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import type { KindOperator } from '../operator/operator.ts';
import { conditionOf, conditionsOf } from '../operator/status.ts';
import { planKeys, type Plan, type PlanOptions } from '../plan/planner.ts';
import { PLANNED_VERSION } from '../plan/writes.ts';
import { together } from '../util/concurrency.ts';
import type { Reply } from '../util/http.ts';
import { isJsonObject, valueAt } from '../util/json.ts';
import type { Child, LiveObject } from './views.ts';

type Place = Omit<Key, 'cluster'>;

function childOf(object: KubeObject & { status?: unknown }): Child {
  const { name, namespace, deletionTimestamp } = object.metadata;
  const [wanted, ready = 0] = ['spec.replicas', 'status.readyReplicas'].map((path) => valueAt(object, path));
  const pods = typeof wanted === 'number' ? `${Number(ready)} of ${wanted} ready` : undefined;
  return {
    kind: object.kind,
    namespace,
    name,
    state: deletionTimestamp ? 'being deleted' : (pods ?? conditionOf(object, 'Ready')?.reason),
  };
}

function notesOn({ metadata, status }: Resource): string[] {
  const seen = (status as { observedGeneration?: number } | undefined)?.observedGeneration;
  const { annotations, deletionTimestamp, finalizers = [], generation } = metadata;
  return [
    annotations?.[PAUSED] === 'true' && `It is paused; remove the annotation ${PAUSED} to go on.`,
    deletionTimestamp &&
      `It is being deleted since ${deletionTimestamp}, and waits for ${finalizers.join(', ')}.`,
    seen !== undefined &&
      seen !== generation &&
      `Its status is of generation ${seen}, and its spec of ${generation}.`,
  ].filter((note) => typeof note === 'string');
}

/** Kinds that may not be listed are left out. A plan finds those children. */
async function listChildren(
  { kube }: Context,
  { children }: KindDeclaration,
  { metadata }: KubeObject,
): Promise<Child[]> {
  const lists = await together(
    children.map(({ kind, labelSelector }) =>
      kube
        .listIfServed(kind, {
          namespace: metadata.namespace,
          labelSelector,
          metadataOnly: ['Secret', 'ConfigMap'].includes(kind.kind),
          keep: (each) => ({ metadata: each.metadata, child: childOf(each) }),
        })
        .catch((error: unknown) => (hasStatus(error, 403) ? [] : Promise.reject(error as Error))),
    ),
  );
  const isOwn = (each: Pick<KubeObject, 'metadata'>) =>
    each.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
  return lists.flatMap((list = []) => list.filter(isOwn).map(({ child }) => child));
}

export async function inspectObject(
  context: Context,
  declaration: KindDeclaration,
  { namespace, name = '' }: Place,
  notesOfOperator: (object: Resource) => string[] = () => [],
): Promise<LiveObject | undefined> {
  const object = await context.kube.get(declaration.kind, name, namespace);
  if (!object) return undefined;
  const parsed = withParsedSpec(declaration, object);
  return {
    resourceVersion: object.metadata.resourceVersion,
    conditions: conditionsOf(object.status),
    notes: [...notesOn(object), ...notesOfOperator(object)],
    children: await listChildren(context, declaration, object),
    sweeps: declaration.sweeps
      .filter(({ wakes }) => !wakes || (parsed && wakes(parsed, context.now())))
      .map((each) => each.name),
  };
}

/** An object's plan, and those of its children that the plan reads. */
export async function planObject(
  options: PlanOptions,
  operator: KindOperator,
  key: Place,
): Promise<{ plan: Plan; children: Child[] }> {
  const children = new Map<string | undefined, Child>();
  const noteChildren: Interceptor = {
    async call(operation, next) {
      const result = await next(operation);
      const body = operation.system === 'kube' && !operation.writes ? (result as Reply).body : undefined;
      const object = isJsonObject(valueAt(body, 'metadata')) ? (body as KubeObject) : undefined;
      const owner = object && controllerOf(object);
      const isOwn = owner?.kind === operator.declaration.kind.kind && owner.name === key.name;
      if (object && isOwn && object.metadata.resourceVersion !== PLANNED_VERSION)
        children.set(object.metadata.uid, childOf(object));
      return result;
    },
  };
  return {
    plan: await planKeys({ ...options, taps: [noteChildren] }, [{ operator, key }]),
    children: [...children.values()],
  };
}
