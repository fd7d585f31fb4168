import * as z from 'zod';
import {
  HOUR,
  isTrue,
  parseResources,
  type CacheEntry,
  type Context,
  type Resources,
} from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import { sameJson } from '../../../shared/util/json.ts';
import type { Node, NodeClaim, NodeClass } from '../apis/kinds.ts';
import { INSTANCE_TYPE } from '../apis/labels.ts';
import { classKey, classKeyOf } from './profile.ts';
import type { InstanceType } from './provider.ts';

// What Nodes have reported as allocatable. It is cached, and the Nodes that exist tell it again.

/** By instance type. */
export type Learned = Readonly<Record<string, Resources>>;

/** By generation, since new user data may reserve another amount. */
const entryOf = ({ metadata }: NodeClass): CacheEntry<Learned> => ({
  name: `allocatable.v1/${metadata.uid}/${metadata.generation}`,
  schema: z.record(z.string(), z.record(z.string(), z.number())),
  lifetimeMs: 90 * 24 * HOUR,
});

export const learnedFor = async (context: Context, nodeClass: NodeClass): Promise<Learned> =>
  (await context.cache.get(entryOf(nodeClass))) ?? {};

export const learn = (context: Context, nodeClass: NodeClass, byType: Learned): Promise<Learned> =>
  context.cache.update(entryOf(nodeClass), (known) => ({ ...known, ...byType }));

/** Of what a Node can allocate, the part that its server type decides. */
export const reportedBy = (node: Pick<Node, 'status'>): Resources =>
  Object.fromEntries(
    Object.entries(parseResources(node.status?.allocatable)).filter(
      ([name, amount]) => amount > 0 && ['cpu', 'memory', 'ephemeral-storage', 'pods'].includes(name),
    ),
  );

/**
 * Adds what the newest Node of each type reports now. That restores a lost cache, and catches a kubelet that reports
 * its disk late or lowers a figure. It raises no figure, because that Node may be older than an edit of the class.
 */
export async function relearn(
  context: Context,
  nodeClass: NodeClass,
  known: Learned,
  claims: readonly NodeClaim[],
  nodesById: ReadonlyMap<string | undefined, Node>,
): Promise<Learned> {
  const newest = new Map<string, Node>();
  const own = claims
    .filter(
      (claim) => classKey(claim.spec.nodeClassRef) === classKeyOf(nodeClass) && isTrue(claim, 'Registered'),
    )
    .sort((a, b) => compareText(a.metadata.creationTimestamp, b.metadata.creationTimestamp));
  for (const { metadata, status } of own) {
    const [type, node] = [metadata.labels?.[INSTANCE_TYPE], nodesById.get(status?.providerID ?? '')];
    if (type && node) newest.set(type, node);
  }
  const news = [...newest].flatMap(([type, node]) => {
    const size = { ...known[type] };
    for (const [name, amount] of Object.entries(reportedBy(node)))
      size[name] = Math.min(amount, size[name] ?? amount);
    return sameJson(size, known[type] ?? {}) ? [] : [[type, size] as const];
  });
  return news.length > 0 ? learn(context, nodeClass, Object.fromEntries(news)) : known;
}

/**
 * What a type has reported, or else an estimate from the types that have. A node loses at least as much as a smaller
 * one does, and at least the same share as a larger one. The estimate errs high, since a type that seems too small
 * would never be bought and measured.
 */
export function allocatableOf(type: InstanceType, all: readonly InstanceType[], learned: Learned): Resources {
  const estimate = { ...type.allocatable };
  for (const { name, capacity } of all) {
    for (const [resource, reported] of Object.entries(learned[name] ?? {})) {
      const [ours, theirs] = [type.capacity[resource], capacity[resource]];
      if (!ours || !theirs) continue;
      const lost = Math.floor((theirs - reported) * Math.min(1, ours / theirs));
      estimate[resource] = Math.min(estimate[resource] ?? 0, ours - lost);
    }
  }
  return { ...estimate, ...learned[type.name] };
}
