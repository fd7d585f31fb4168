import { setTimeout as sleep } from 'node:timers/promises';
import { descriptors } from '../../functions/descriptors.ts';
import { sameKind, type KubeObject } from '../../shared/kube/types.ts';
import { describeKey } from '../../shared/operator/key.ts';
import type { KindOperator } from '../../shared/operator/operator.ts';
import { Planner } from '../../shared/plan/planner.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { RUN_FLAGS } from '../../shared/safety/driver.ts';
import { describePause, DISRUPTION } from '../../shared/safety/pauses.ts';
import { memoryPins } from '../../shared/safety/pin.ts';
import { settledUpstreamHold } from '../../shared/safety/upstream.ts';
import { counted } from '../../shared/util/collections.ts';
import { inParallel } from '../../shared/util/concurrency.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { Embedded } from '../local/embedded.ts';
import { planLines } from '../output/plan-text.ts';
import { contextFor, worldOf } from './context.ts';
import { objectsOf, REMOVED, type Leaving } from './objects.ts';

const LAST = descriptors.flatMap(({ deleteLast = [] }) => deleteLast);
const POLL_MS = 500;

/** Someone else's objects are never deleted. A controller that selects none of them finalizes each instead. */
const selectingNothing = (operator: KindOperator): KindOperator =>
  operator.declaration.foreign
    ? {
        ...operator,
        declaration: {
          ...operator.declaration,
          foreign: { labelSelector: 'outboard.dev/none,!outboard.dev/none' },
        },
      }
    : operator;

function inOrder({ operators }: Leaving): KindOperator[] {
  const rank = ({ declaration }: KindOperator): number =>
    LAST.findIndex((kind) => sameKind(kind, declaration.kind));
  return operators.map(selectingNothing).sort((a, b) => rank(a) - rank(b));
}

/** Checks, before anything is deleted, that no pause or upstream operator would block the finalizers. */
export async function refuseIfHeld(leaving: Leaving): Promise<void> {
  const { operators, record } = leaving;
  const pause = record.pauses.find(({ part }) => part !== DISRUPTION);
  if (pause) throw new OutboardError(describePause(pause, RUN_FLAGS));
  for (const family of new Set(operators.map(({ declaration }) => declaration.family))) {
    const hold = await settledUpstreamHold({ ...leaving, family, now: Date.now }, console.error);
    if (hold) throw new OutboardError(hold.message);
  }
}

/** Plans each kind against the cluster as it is now, because each kind is deleted while the later ones still exist. */
export async function planDestruction(leaving: Leaving): Promise<string[]> {
  const lines: string[] = [];
  for (const operator of inOrder(leaving)) {
    const { kind } = operator.declaration;
    const objects = await objectsOf(leaving, operator.declaration);
    if (objects.length === 0) continue;
    const planner = new Planner({ ...leaving, world: worldOf(leaving), operators: [operator] });
    for (const { metadata } of objects) {
      if (operator.declaration.foreign) planner.wake(operator, metadata, 'request');
      else await planner.delete(kind, metadata);
    }
    lines.push(`== ${counted(objects.length, kind.kind, `objects of kind ${kind.kind}`)}`);
    lines.push(...planLines(await planner.run()), '');
  }
  return lines.length > 0 ? lines : ['The cluster has no object that Outboard drives.'];
}

/** Runs the finalizers here, so it needs no deployment. Loops over the whole cluster are left out, so nothing new is made. */
export async function destroyObjects(leaving: Leaving, timeoutMs: number, say: (line: string) => void) {
  const driver = { identity: REMOVED, cluster: leaving.cluster, takeOverCommand: 'outboard cluster remove' };
  const embedded = new Embedded({
    ...leaving,
    operators: inOrder(leaving),
    gate: { driver: () => driver, pins: memoryPins() },
    middleware: [],
    credential: readCredential,
    now: Date.now,
    log: silentLog,
    metrics: noMetrics,
  }).start();
  const deadline = Date.now() + timeoutMs;
  const { kube } = contextFor(leaving);
  try {
    for (const operator of inOrder(leaving)) {
      const { kind, foreign } = operator.declaration;
      let left = await objectsOf(leaving, operator.declaration);
      if (left.length > 0)
        say(
          `${foreign ? 'Cleaning up after' : 'Deleting'} ${counted(left.length, kind.kind, `objects of kind ${kind.kind}`)}...`,
        );
      for (; left[0]; left = await objectsOf(leaving, operator.declaration)) {
        if (Date.now() > deadline) throw await stuck(embedded, leaving, operator, left[0]);
        const standing = left.filter(({ metadata }) => !foreign && !metadata.deletionTimestamp);
        await inParallel(standing, (object) => kube.delete(kind, object));
        await sleep(POLL_MS);
      }
    }
  } finally {
    await embedded.stop();
  }
}

async function stuck(
  embedded: Embedded,
  { cluster }: Leaving,
  { declaration }: KindOperator,
  object: KubeObject,
) {
  const key = { ...object.metadata, cluster };
  const [last] = readLease(await embedded.runtime.table.get(leaseId(declaration.name, key))).history;
  const why = last?.message ?? `it has the finalizers ${object.metadata.finalizers?.join(', ')}`;
  return new OutboardError(
    `${declaration.kind.kind} ${describeKey(key)} is not gone yet: ${why}; run this command again to go on`,
  );
}
