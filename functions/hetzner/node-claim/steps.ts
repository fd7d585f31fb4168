import * as z from 'zod';
import { HOUR, SECOND } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { done, type Outcome } from '../../../shared/queue/outcome.ts';
import type { LoosePassOf, PassOf } from '../../../shared/runtime/operator.ts';
import { nodeClaims, type Node } from '../kinds.ts';
import type { nodeClaim } from './declaration.ts';

// What the steps of a claim's life have in common.

export type Pass = PassOf<typeof nodeClaim>;
export type LoosePass = LoosePassOf<typeof nodeClaim>;

export const BOOT_POLL_MS = 15 * SECOND;
export const NO_CAPACITY = 'InsufficientCapacityError';
export const NO_NODE_YET = ['NodeNotFound', 'no Node has this provider ID yet'] as const;

/** Deletes the claim. The pass that follows drains its node and deletes its server. */
export async function retire(pass: Pass, reason: string, message: string): Promise<Outcome> {
  const words = `delete NodeClaim ${pass.object.metadata.name}: ${message}`;
  await pass.kube.delete(nodeClaims, pass.object, { words });
  pass.event(reason === 'Expired' ? 'Normal' : 'Warning', reason, message);
  return done;
}

/** When this condition took its present status; now, if it has none yet. */
export const sinceMs = (pass: LoosePass, type: string): number =>
  Date.parse(pass.status.find(type)?.lastTransitionTime ?? '') || pass.now();

/** The Nodes with the claim's provider ID. Once one is on record, it is read by name. */
export async function nodesOf({ kube, status }: LoosePass): Promise<Node[]> {
  const { providerID, nodeName } = status.current;
  if (!providerID) return [];
  const known = nodeName ? await kube.get(nodes, nodeName) : undefined;
  if (known?.spec?.providerID === providerID) return [known];
  const keep = (node: Node): Node =>
    node.spec?.providerID === providerID ? node : { ...node, spec: undefined, status: undefined };
  return (await kube.list(nodes, { keep })).filter(({ spec }) => spec);
}

/** Asks Hetzner at most once in `everyMs`, however often events wake the claim. Undefined if it is too soon. */
export async function poll<T>(pass: LoosePass, what: string, everyMs: number, ask: () => Promise<T>) {
  const entry = { name: `poll.v1/${pass.object.metadata.uid}/${what}`, schema: z.number(), lifetimeMs: HOUR };
  const nowMs = pass.now();
  if (nowMs - ((await pass.cache.get(entry)) ?? 0) < everyMs) return undefined;
  const answer = await ask();
  await pass.cache.set(entry, nowMs);
  return answer;
}
