import type { PassMiddleware } from '../../shared/controller/pass.ts';
import { controls, type KubeObject } from '../../shared/kube/types.ts';
import type { Resource } from '../../shared/operator/declaration.ts';
import type { KindOperator } from '../../shared/operator/operator.ts';
import { conditionsOf } from '../../shared/operator/status.ts';
import { hasChanges } from '../../shared/plan/planner.ts';
import { recordingText, type Recording } from '../../shared/recording/format.ts';
import { recordPass } from '../../shared/recording/recorder.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { sameJson, type JsonObject } from '../../shared/util/json.ts';
import { Drive, STEPS } from './converge.ts';
import type { Case } from './scenario.ts';
import { statusProblems } from './status-rules.ts';
import { stopAtEveryCall } from './stop-at-every-call.ts';
import { expectReplay, type TestCluster } from './test-cluster.ts';

/** The life of one object. It is lived many times, each with a name and a namespace of its own. */
export interface Life {
  /** The object, without its kind, name and namespace. */
  create: JsonObject;
  /** A merge patch. */
  change: JsonObject;
  /** What exists outside the cluster for this object, without IDs or times. It is also asked after the deletion. */
  outside?(object: KubeObject): unknown;
}

/**
 * Takes an object through create, change and delete, and lists what breaks the rules of a pass: a plan that writes
 * or misses a change, a replay that differs, a credential in a recording, or a stop that changes the end.
 */
export async function checkOperator(
  cluster: TestCluster,
  operator: KindOperator,
  life: Life,
): Promise<string[]> {
  const rig = cluster.rig(operator, { prepare: async (id) => caseOf(cluster, operator, life, id) });
  const drive = await Drive.prepare(rig);
  const key = keyOf(operator, drive.id);
  const problems: string[] = [];
  const recordings: Recording[] = [];
  const record: PassMiddleware = async (request, next) => {
    const result = await recordPass(request, next);
    recordings.push(result.recording);
    return result;
  };

  for (const step of STEPS) {
    await drive.act(step);
    const before = await drive.state();
    const plan = await cluster.plan(operator, key);
    if (!sameJson(before, await drive.state())) problems.push(`${step}: the plan changed something`);
    const passes = await drive.converge(step, [record]);
    if (!hasChanges(plan) && passes.some(({ changes }) => changes.length > 0))
      problems.push(`${step}: the plan missed a change`);
    if (hasChanges(await cluster.plan(operator, key)))
      problems.push(`${step}: a plan still has changes at the end`);
    const outcome = passes.at(-1)?.outcome;
    if (outcome?.type === 'stalled')
      problems.push(`${step}: stalled with ${outcome.reason}: ${outcome.message}`);
    const object = await cluster.admin.get(operator.declaration.kind, key.name, key.namespace);
    if (object && !operator.declaration.foreign) problems.push(...statusProblems(object, outcome));
  }
  for (const recording of recordings) {
    await expectReplay(operator, recording).catch((error: unknown) => problems.push(messageOf(error)));
    const text = recordingText(recording);
    const leaked = Object.entries(cluster.inputs.credentials ?? {}).find(([, value]) => text.includes(value));
    if (leaked) problems.push(`a recording holds the value of ${leaked[0]}`);
  }
  return [...new Set([...problems, ...(await stopAtEveryCall(rig)).problems])];
}

const keyOf = ({ declaration }: KindOperator, id: string) => ({
  name: id,
  namespace: declaration.kind.namespaced ? id : undefined,
});

function caseOf({ admin }: TestCluster, operator: KindOperator, life: Life, id: string): Case {
  const { kind, children, finalizer = '' } = operator.declaration;
  const metadata = keyOf(operator, id);
  const read = () => admin.get(kind, id, metadata.namespace);
  let last: Resource | undefined;

  return {
    manifests: [
      {
        apiVersion: kind.apiVersion,
        kind: kind.kind,
        ...life.create,
        metadata: { ...Object(life.create.metadata), ...metadata },
      },
    ],
    async change() {
      await admin.patch(kind, { metadata }, life.change);
    },
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [{ operator, key: metadata }],
    settled: async (step) => step !== 'remove' || !(await read())?.metadata.finalizers?.includes(finalizer),
    async state() {
      const object = await read();
      const owner = (last = object ?? last);
      if (!owner) return undefined;
      const isLeaving = !object || !!object.metadata.deletionTimestamp;
      // After a deletion the garbage collector removes children in its own time.
      const lists = isLeaving ? [] : await Promise.all(children.map((child) => admin.list(child.kind)));
      const state = {
        held: !!object?.metadata.finalizers?.includes(finalizer),
        conditions: isLeaving
          ? []
          : conditionsOf(object.status).map(({ type, status, reason }) => [type, status, reason]),
        children: lists
          .flat()
          .filter((child) => controls(owner, child))
          .map(comparable),
        outside: await life.outside?.(owner),
      };
      return JSON.parse(JSON.stringify(state).replaceAll(owner.metadata.uid, '<uid>')) as unknown;
    },
    outsideWrites: () => 0,
    secrets: async () => [],
  };
}

/** Without what differs between two lives that went alike: a Secret's random values, and assigned addresses. */
function comparable(child: KubeObject): unknown {
  const { metadata, status, ...content } = child as KubeObject & JsonObject;
  const { name, labels } = metadata;
  const { kind, data, spec } = content;
  if (kind === 'Secret') return { kind, name, labels, keys: Object.keys(Object(data)) };
  return {
    ...content,
    name,
    labels,
    ...(kind === 'Service' && { spec: { ...Object(spec), clusterIP: '', clusterIPs: [] } }),
  };
}
