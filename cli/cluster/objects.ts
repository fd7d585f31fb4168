import { ignoreNotFound, retryOnConflict } from '../../shared/kube/conflict.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import type { Kind, KubeObject } from '../../shared/kube/types.ts';
import type { KindOperator } from '../../shared/operator/operator.ts';
import type { DriverIdentity } from '../../shared/safety/driver-identity.ts';
import type { DriverRecord } from '../../shared/safety/driver.ts';
import { inParallel } from '../../shared/util/concurrency.ts';
import type { LocalConfig } from '../input/local-config.ts';
import { contextFor } from './context.ts';

/** Written to the driver record, it stops a deployment that still lists the cluster from driving it again. */
export const REMOVED: DriverIdentity = { type: 'none' };

/** Other finalizers belong to the Go operators too, which need them to clean up. */
const OUR_FINALIZER = /^outboard\.dev\//;

/** A cluster that Outboard is about to leave. */
export interface Leaving extends LocalConfig {
  connection: Connection;
  record: DriverRecord;
  /** The operators that are active in it. */
  operators: readonly KindOperator[];
}

export const objectsOf = async (leaving: Leaving, kind: Kind): Promise<KubeObject[]> =>
  (await contextFor(leaving).kube.listIfServed(kind, { metadataOnly: true })) ?? [];

/** Removes the finalizers that only Outboard knows. Returns how many objects had one. */
export async function releaseObjects(leaving: Leaving): Promise<number> {
  const { kube } = contextFor(leaving);
  const isHeld = ({ metadata }: KubeObject) => metadata.finalizers?.some((each) => OUR_FINALIZER.test(each));
  const release = (kind: Kind, listed: KubeObject) =>
    retryOnConflict(async ({ first }) => {
      const object = first ? listed : await kube.get(kind, listed.metadata.name, listed.metadata.namespace);
      const finalizers = object?.metadata.finalizers?.filter((each) => !OUR_FINALIZER.test(each));
      if (object) await kube.patch(kind, object, { metadata: { finalizers } });
    }).catch(ignoreNotFound);
  let count = 0;
  for (const { kind } of leaving.operators.map(({ declaration }) => declaration)) {
    const held = (await objectsOf(leaving, kind)).filter(isHeld);
    await inParallel(held, (object) => release(kind, object));
    count += held.length;
  }
  return count;
}
