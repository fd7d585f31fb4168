import pLimit from 'p-limit';
import { openNode } from '../../functions/hetzner/autoscaler/steer.ts';
import { isReserved } from '../../functions/hetzner/planner/reservations.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { nodes } from '../../shared/kube/kinds.ts';
import { hasStatus } from '../../shared/kube/request.ts';
import type { Kind, KubeObject } from '../../shared/kube/types.ts';
import type { KindOperator } from '../../shared/runtime/operator.ts';
import type { DriverRecord } from '../../shared/safety/record.ts';
import type { LocalConfig } from '../local-config.ts';
import { contextFor } from './context.ts';

/** In the driver record, it keeps a deployment that still lists the cluster from starting again. */
export const REMOVED = 'nobody, since `outboard cluster remove`';

/** The others are the Go operators' own, and they need them to clean up. */
const OUR_FINALIZER = /^outboard\.dev\//;
const CALLS_AT_ONCE = 8;

/** A cluster that Outboard is about to leave. */
export interface Leaving extends LocalConfig {
  connection: Connection;
  record: DriverRecord;
  /** Of the kinds that we drive there. */
  operators: readonly KindOperator[];
}

export const objectsOf = async (leaving: Leaving, kind: Kind): Promise<KubeObject[]> =>
  (await contextFor(leaving).kube.listIfServed(kind, { metadataOnly: true })) ?? [];

export const forEachOf = <T>(items: readonly T[], act: (item: T) => Promise<unknown>) => {
  const limit = pLimit(CALLS_AT_ONCE);
  return Promise.all(items.map((item) => limit(act, item)));
};

/** Removes the finalizers that only Outboard knows. Returns how many objects had one. */
export async function releaseObjects(leaving: Leaving): Promise<number> {
  const { kube } = contextFor(leaving);
  const isHeld = ({ metadata }: KubeObject) => metadata.finalizers?.some((each) => OUR_FINALIZER.test(each));
  const release = async (kind: Kind, object: KubeObject | undefined): Promise<void> => {
    if (!object) return;
    const { name, namespace, finalizers = [] } = object.metadata;
    try {
      await kube.patch(kind, object, {
        metadata: { finalizers: finalizers.filter((each) => !OUR_FINALIZER.test(each)) },
      });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      await release(kind, await kube.get(kind, name, namespace));
    }
  };
  let count = 0;
  for (const { kind } of leaving.operators.map(({ declaration }) => declaration)) {
    const held = (await objectsOf(leaving, kind)).filter(isHeld);
    await forEachOf(held, (object) => release(kind, object));
    count += held.length;
  }
  return count;
}

/** Karpenter would never take our taint off a node that is just starting. */
export async function openReservedNodes(leaving: Leaving): Promise<void> {
  const context = contextFor(leaving);
  const reserved = (await context.kube.list(nodes)).filter((node) => isReserved({ node }));
  try {
    await forEachOf(reserved, (node) => openNode(context, node));
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
    await openReservedNodes(leaving);
  }
}
