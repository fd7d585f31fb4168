import { ignoreNotFound, retryOnConflict } from '../../shared/kube/conflict.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import type { Kind, KubeObject } from '../../shared/kube/types.ts';
import type { KindDeclaration } from '../../shared/operator/declaration.ts';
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

/** Of someone else's kind, only the objects that have the controller's finalizer. */
export async function objectsOf(leaving: Leaving, { kind, foreign, finalizer = '' }: KindDeclaration) {
  const objects = (await contextFor(leaving).kube.listIfServed(kind, { metadataOnly: true })) ?? [];
  return objects.filter(({ metadata }) => !foreign || metadata.finalizers?.includes(finalizer));
}

/** Removes the finalizers that only Outboard knows. Returns how many objects had one. */
export async function releaseObjects(leaving: Leaving): Promise<number> {
  const { kube } = contextFor(leaving);
  const ofControllers = leaving.operators.map(
    ({ declaration }) => declaration.foreign && declaration.finalizer,
  );
  const isOurs = (finalizer: string): boolean =>
    OUR_FINALIZER.test(finalizer) || ofControllers.includes(finalizer);
  const isHeld = ({ metadata }: KubeObject) => metadata.finalizers?.some(isOurs);
  const release = (kind: Kind, listed: KubeObject) =>
    retryOnConflict(async ({ first }) => {
      const object = first ? listed : await kube.get(kind, listed.metadata.name, listed.metadata.namespace);
      const finalizers = object?.metadata.finalizers?.filter((each) => !isOurs(each));
      if (object) await kube.patch(kind, object, { metadata: { finalizers } });
    }).catch(ignoreNotFound);
  let count = 0;
  for (const { declaration } of leaving.operators) {
    const held = (await objectsOf(leaving, declaration)).filter(isHeld);
    await inParallel(held, (object) => release(declaration.kind, object));
    count += held.length;
  }
  return count;
}
