import { ignoreNotFound, PAUSED } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { nodeClaims, type NodeClaim } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import type { Instance, WithCloud } from '../cloud/provider.ts';
import { RATE, rateAnnotations, type Charged } from '../spend/rates.ts';
import { foldSpend, type SpendRecord } from '../spend/record.ts';
import { usageOf } from '../spend/usage.ts';

export const chargedAs = (
  { providerID, rate, createdAtMs }: Instance,
  pool = '',
  currency?: string,
): Charged | undefined => rate && { providerID, pool, ...rate, currency, startedMs: createdAtMs };

interface Books {
  claims: readonly NodeClaim[];
  instances: readonly Instance[];
  pools: readonly string[];
  record: SpendRecord;
}

/** Reports spend from the servers that the cloud lists, and puts its price on each claim that lacks the current one. */
export async function account(
  context: WithCloud,
  { claims, instances, pools, record }: Books,
): Promise<void> {
  const { cloud, kube } = context;
  const currency = instances.length > 0 ? await cloud.currency() : undefined;
  const claimOf = new Map(claims.map((claim) => [claim.status?.providerID, claim]));
  const servers = instances.flatMap(
    (each) => chargedAs(each, claimOf.get(each.providerID)?.metadata.labels?.[NODE_POOL], currency) ?? [],
  );
  context.reportUsage(usageOf(servers, record, { billing: cloud.billing, nowMs: context.now() }, pools));

  await inParallel(currency ? servers : [], async (server) => {
    const { metadata } = claimOf.get(server.providerID) ?? {};
    const annotations = rateAnnotations(server);
    const had = metadata?.annotations ?? {};
    if (!metadata || metadata.deletionTimestamp || had[PAUSED] === 'true' || had[RATE] === annotations[RATE])
      return;
    // The price is the cloud's, whatever else has changed on the claim, so the write needs no condition.
    await kube
      .patch(
        nodeClaims,
        { metadata: { name: metadata.name } },
        { metadata: { annotations } },
        { words: `note the price of ${metadata.name}` },
      )
      .catch(ignoreNotFound);
  });
  await foldSpend(
    context,
    cloud,
    record,
    new Set([...claimOf.keys(), ...instances.map(({ providerID }) => providerID)]),
  );
}
