import { API_SERVER, mentionsOpenBreaker } from '../effects/endpoint.ts';
import type { Item } from '../effects/table.ts';
import type { Resource } from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import { conditionOf } from '../operator/status.ts';
import { leaseId, readLease } from '../workqueue/lease.ts';

export const isApiServer = (endpoint: string): boolean => endpoint.startsWith(API_SERVER);

/** How many objects behind open breakers one scheduled resync wakes. The next one takes the next ones. */
const PARKED_PER_RESYNC = 100;

/** Its status names an open breaker, and nobody has edited or deleted it since. */
export function isBehindBreaker(object: Resource): boolean {
  const ready = conditionOf(object, 'Ready');
  const { generation, deletionTimestamp } = object.metadata;
  return (
    mentionsOpenBreaker(ready?.message) && ready?.observedGeneration === generation && !deletionTimestamp
  );
}

/**
 * The objects that a scheduled sweep looks at while a breaker is open. Passes over thousands that can only fail
 * again would cost more than the rest of their cluster. `round` counts resyncs, and is absent for a faster sweep.
 */
export function withFewParked(objects: readonly Resource[], round: number | undefined): Resource[] {
  const parked = objects.filter(isBehindBreaker);
  const first = ((round ?? 0) * PARKED_PER_RESYNC) % parked.length;
  const woken = round === undefined ? [] : [...parked.slice(first), ...parked.slice(0, first)];
  return [...objects.filter((object) => !isBehindBreaker(object)), ...woken.slice(0, PARKED_PER_RESYNC)];
}

interface Recovery {
  functionName: string;
  cluster: string;
  endpoint: string;
  /** The objects that exist, and the cluster's lease items by id. */
  listed: readonly Key[];
  leases: ReadonlyMap<string, Item>;
}

/**
 * The keys to wake when an endpoint answers again: those parked on it, also if their object is gone, and those of
 * which the table cannot tell. After an outage of the API server it is every object, because lists were dropped.
 */
export function keysToWake({ functionName, cluster, endpoint, listed, leases }: Recovery): Key[] {
  const keys = new Map<string, Key>();
  for (const key of listed) {
    const { id } = leaseId(functionName, key);
    const { finished, until } = readLease(leases.get(id));
    if (isApiServer(endpoint) || finished === 0 || until > 0) keys.set(id, key);
  }
  for (const [id, item] of leases) {
    const [owner, namespace, ...name] = id.split('/');
    if (owner === functionName && item.parked && readLease(item).parked.includes(endpoint))
      keys.set(id, { cluster, namespace: namespace || undefined, name: name.join('/') || undefined });
  }
  return [...keys.values()];
}
