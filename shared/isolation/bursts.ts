import type { Key } from '../operator/key.ts';
import { groupBy } from '../util/collections.ts';

/** A queue that is keeping up hands out one or two objects at a time. */
const BURST = 3;

const countOf = (keys: readonly Key[]): number =>
  new Set(keys.map(({ namespace, name }) => `${namespace}/${name}`)).size;

/**
 * Whether a key is part of a burst, judged by the keys of its batch. An object that is alone in its namespace is
 * not part of another namespace's burst, although they share a cluster.
 */
export function isInBurst(key: Key, batch: readonly Key[]): boolean {
  const ofCluster = batch.filter(({ cluster }) => cluster === key.cluster);
  if (countOf(ofCluster) < BURST) return false;
  const byNamespace = groupBy(ofCluster, ({ namespace }) => namespace);
  const isAlone = countOf(byNamespace.get(key.namespace) ?? []) <= 1;
  return !isAlone || [...byNamespace.values()].every((keys) => countOf(keys) < BURST);
}
