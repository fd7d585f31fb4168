import * as z from 'zod';
import { HOUR, type NewMetadata } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import type { Pod } from './pods.ts';
import { digestOfAll, workloadOf } from './workloads.ts';

/** On a claim that the autoscaler wrote: why, so that a later pass can check whether the node served that purpose. */
export const PURPOSE = 'outboard.dev/purpose';

/** On such a claim too: the same for people, to complete "it was bought". */
export const BOUGHT_BECAUSE = 'outboard.dev/bought-because';

const record = z.object({
  version: z.literal(1),
  orderedAtMs: z.number(),
  /** Of the pool and its class. */
  generations: z.string(),
  workloads: z.array(z.string()),
  /** The pods were running on other nodes. */
  replacing: z.boolean().optional(),
  /** Set if an earlier plan had found room for the pods, wrongly. It is the `digestOfAll` of that time. */
  correcting: z.string().optional(),
});
export type Purpose = z.infer<typeof record>;

export const purposeOf = (claim: { metadata: NewMetadata } | undefined): Purpose | undefined => {
  const text = claim?.metadata.annotations?.[PURPOSE];
  return text === undefined ? undefined : record.safeParse(parseJson(text)).data;
};

export function purposeAnnotation(
  pods: readonly Pod[],
  given: Pick<Purpose, 'orderedAtMs' | 'generations' | 'correcting'>,
): Record<string, string> {
  const workloads = [...new Set(pods.map(workloadOf))];
  const replacing = pods.every(({ spec }) => spec?.nodeName) || undefined;
  return { [PURPOSE]: JSON.stringify({ version: 1, ...given, workloads, replacing } satisfies Purpose) };
}

const KEPT_AT_LEAST_MS = 6 * HOUR;

/**
 * Why the pods on a node must not be moved to save money. The plan that would move them has failed once, and would
 * only buy the node again. In a busy cluster it gets another try after some hours.
 */
export function whyKept(
  purpose: Purpose | undefined,
  all: readonly Pod[],
  nowMs: number,
): string | undefined {
  if (!purpose?.correcting) return undefined;
  return nowMs - purpose.orderedAtMs < KEPT_AT_LEAST_MS || purpose.correcting === digestOfAll(all)
    ? 'it was bought for pods that the scheduler did not put where we had found room, so it stays for 6 hours and then until the workload changes'
    : undefined;
}
