import * as z from 'zod';
import {
  done,
  HOUR,
  kinds,
  SECOND,
  type LoosePassOf,
  type Outcome,
  type PassOf,
} from '../../../shared/index.ts';
import { nodeClaims, type Node } from '../apis/kinds.ts';
import type { WithCloud } from '../cloud/provider.ts';
import type { declareNodeClaim } from './declaration.ts';

// What the steps of a claim's life have in common.

export type Pass = WithCloud<PassOf<ReturnType<typeof declareNodeClaim>>>;
export type LoosePass = WithCloud<LoosePassOf<ReturnType<typeof declareNodeClaim>>>;

export const BOOT_POLL_MS = 15 * SECOND;
export const NO_CAPACITY = 'InsufficientCapacityError';
export const NO_NODE_YET = ['NodeNotFound', 'no Node has this provider ID yet'] as const;

/** Deletes the claim. The pass that follows drains its node and deletes its server. */
export async function deleteClaim(pass: Pass, reason: string, message: string): Promise<Outcome> {
  const words = `delete NodeClaim ${pass.object.metadata.name}: ${message}`;
  await pass.kube.delete(nodeClaims, pass.object, { words });
  pass.event(reason === 'Expired' ? 'Normal' : 'Warning', reason, message);
  return done;
}

/** When this condition took its present status; now, if it has none yet. */
export const sinceMs = (pass: LoosePass, type: string): number =>
  Date.parse(pass.status.find(type)?.lastTransitionTime ?? '') || pass.now();

/**
 * The Nodes with the claim's provider ID, and the one that has only its name. Once a Node is on record, it is read by
 * name.
 */
export async function nodesOf({
  kube,
  status,
  object,
}: LoosePass): Promise<{ found: Node[]; namesake?: Node }> {
  const { providerID, nodeName } = status.current;
  if (!providerID) return { found: [] };
  const isOwn = ({ spec }: Node): boolean => spec?.providerID === providerID;
  const isNamesake = ({ metadata }: Node): boolean => metadata.name === object.metadata.name;
  const known = nodeName ? await kube.get(kinds.nodes, nodeName) : undefined;
  if (known && isOwn(known)) return { found: [known] };
  const keep = (node: Node): Node =>
    isOwn(node) || isNamesake(node) ? node : { ...node, spec: undefined, status: undefined };
  const all = await kube.list(kinds.nodes, { keep });
  return { found: all.filter(isOwn), namesake: all.find(isNamesake) };
}

/** Asks the cloud at most once in `everyMs`, however often events wake the claim. Undefined if it is too soon. */
export async function poll<T>(pass: LoosePass, what: string, everyMs: number, ask: () => Promise<T>) {
  const entry = { name: `poll.v1/${pass.object.metadata.uid}/${what}`, schema: z.number(), lifetimeMs: HOUR };
  const nowMs = pass.now();
  if (nowMs - ((await pass.cache.get(entry)) ?? 0) < everyMs) return undefined;
  const answer = await ask();
  await pass.cache.set(entry, nowMs);
  return answer;
}
