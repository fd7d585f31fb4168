import * as z from 'zod';
import { retryOnConflict, type Context, type KubeObject } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { generationsOf, nodePools, type NodePool } from '../apis/nodepool.ts';
import { backoff, FAILURES_BEFORE_BACKOFF, prolong, type Backoff } from './backoff.ts';

export const REGISTRATIONS = 'outboard.dev/registrations';

const OUTCOMES_KEPT = 4;

const record = z.object({
  version: z.literal(1),
  /** The generations of the pool and its class. An edit to either may fix the problem, so it resets the record. */
  generations: z.string(),
  failuresInARow: z.int(),
  backoff: backoff.optional(),
  /** Oldest first. `failure` is a reason, and is unset for a node that registered. */
  outcomes: z.array(z.object({ claim: z.string(), atMs: z.number(), failure: z.string().optional() })),
});
export type Registrations = z.infer<typeof record>;

type Recorded = Pick<NodePool, 'metadata' | 'status'>;

export function registrationsOf({ metadata, status }: Recorded): Registrations {
  const generations = generationsOf({ metadata, status });
  const stored = record.safeParse(parseJson(metadata.annotations?.[REGISTRATIONS])).data;
  return stored?.generations === generations
    ? stored
    : { version: 1, generations, failuresInARow: 0, outcomes: [] };
}

/** Until `untilMs` the pool buys nothing. Both fields are 0 if it is not backing off. */
export function backoffOf({ failuresInARow, outcomes, backoff: stored }: Registrations): Backoff {
  const beyond = failuresInARow - FAILURES_BEFORE_BACKOFF;
  if (beyond < 0) return { waits: 0, untilMs: 0 };
  // Release 0.1 stored only the failures, and its longest wait was the fifth.
  return stored ?? prolong({ waits: Math.min(beyond, 4), untilMs: 0 }, outcomes.at(-1)?.atMs ?? 0);
}

/**
 * Records on a claim's pool that it registered or, with a reason, that it never will. It may be repeated, so call
 * it before the write that marks the claim as registered or deletes it.
 */
export async function recordRegistration(
  context: Context,
  claim: KubeObject,
  failure?: string,
): Promise<void> {
  const { name, labels } = claim.metadata;
  // Nodes that were bought together register together, and write to the same pool.
  await retryOnConflict(async () => {
    const pool = await context.kube.get(nodePools, labels?.['karpenter.sh/nodepool'] ?? '');
    if (!pool) return;
    const before = registrationsOf(pool);
    const allWell = before.outcomes.length === OUTCOMES_KEPT && !before.outcomes.some((each) => each.failure);
    if ((allWell && !failure) || before.outcomes.some((each) => each.claim === name)) return;
    const failuresInARow = failure ? before.failuresInARow + 1 : 0;
    const after: Registrations = {
      ...before,
      failuresInARow,
      backoff:
        failuresInARow < FAILURES_BEFORE_BACKOFF ? undefined : prolong(backoffOf(before), context.now()),
      outcomes: [...before.outcomes, { claim: name, atMs: context.now(), failure }].slice(-OUTCOMES_KEPT),
    };
    const patch = { metadata: { annotations: { [REGISTRATIONS]: JSON.stringify(after) } } };
    const words = `note on NodePool ${pool.metadata.name} that ${name} ${failure ? 'failed' : 'registered'}`;
    await context.kube.patch(nodePools, pool, patch, { words });
  });
}
