import { sumOf } from '../../../shared/util/collections.ts';
import type { Plan } from '../scheduling/plan.ts';
import { totalPriceOf, type Purchase } from '../scheduling/purchase.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { Blocker } from './blocker.ts';
import type { Candidate } from './candidates.ts';

/** Nodes to remove, and what to buy first. */
export interface Command {
  candidates: Candidate[];
  replacements: Purchase[];
  /** The nodes that stay and take some of the pods. */
  destinations?: StateNode[];
}

/** Is told why a node that might have gone stays. */
export type Refuse = (candidate: Candidate, blocker: Blocker) => void;

export const priceOf = (candidates: readonly Candidate[]): number =>
  sumOf(candidates, ({ stateNode }) => stateNode.price ?? 0);

/** Per hour. */
export const savingOf = ({ candidates, replacements }: Command): number =>
  priceOf(candidates) - totalPriceOf(replacements);

/**
 * The reason to wait, if the plan uses a node that is not initialized. That node may be a failed replacement, and
 * planning without it would buy another after every timeout.
 */
export function awaitedIn({ placed }: Plan): string | undefined {
  const stateNode = [...placed.keys()].find(({ initialized }) => !initialized);
  return stateNode && `its pods would go to ${stateNode.name}, which is not initialized`;
}
