import * as z from 'zod';
import {
  hasStatus,
  HOUR,
  kinds,
  PRIVATE,
  type Context,
  type NewMetadata,
  type PolicyRule,
} from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import { billOf } from '../cloud/billing.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import type { Charged } from './rates.ts';
import { foldedInto, type Past } from './usage.ts';

// What servers that no longer exist have cost. The cloud's API does not say, so it is kept in a ConfigMap.

export const spendConfigMap = ({ id }: CloudProfile) => ({
  name: `outboard-${id}-spend`,
  namespace: 'kube-system',
});

export const spendRule = (cloud: CloudProfile, ...verbs: string[]): PolicyRule => ({
  apiGroups: [''],
  resources: ['configmaps'],
  resourceNames: [spendConfigMap(cloud).name],
  verbs,
});

const TOTALS = 'totals';
/** Each server has an entry of its own, so that writing it twice counts it once, and two writers never conflict. */
const entryOf = ({ providerID }: Charged): string => `server.${providerID.replace(/[^\w.-]+/g, '-')}`;

const version = z.literal(1);
const currency = z.string().optional();
const totalsSchema = z.object({
  version,
  currency,
  days: z.record(z.string(), z.record(z.string(), z.number())),
});
const serverSchema = z.object({
  version,
  providerID: z.string(),
  pool: z.string(),
  price: z.number(),
  monthlyPrice: z.number().optional(),
  currency,
  startedMs: z.number(),
  endedMs: z.number(),
});

export interface SpendRecord extends Past {
  stored?: { metadata: NewMetadata };
  /** The permissions are those of a release that kept no record. */
  forbidden?: boolean;
}

export async function readSpend({ kube }: Context, cloud: CloudProfile): Promise<SpendRecord> {
  const { name, namespace } = spendConfigMap(cloud);
  try {
    const stored = await kube.get(kinds.configMaps, name, namespace);
    const { [TOTALS]: totals, ...servers } = stored?.data ?? {};
    return {
      days: {},
      ...totalsSchema.safeParse(parseJson(totals)).data,
      servers: Object.values(servers).flatMap((text) => serverSchema.safeParse(parseJson(text)).data ?? []),
      stored,
    };
  } catch (error) {
    if (hasStatus(error, 403)) return { servers: [], days: {}, forbidden: true };
    throw error;
  }
}

/** Notes a server that is gone. Without the permission it does nothing, since accounting must not keep a claim. */
export async function recordEnd(
  context: Context,
  cloud: CloudProfile,
  server: Charged & { endedMs: number },
) {
  const { kube } = context;
  const record = await readSpend(context, cloud);
  if (record.forbidden || record.servers.some(({ providerID }) => providerID === server.providerID)) return;
  const metadata = { ...spendConfigMap(cloud), annotations: { [PRIVATE]: 'true' } };
  // Only by an apply can RBAC limit `create` to one name.
  if (!record.stored) await kube.apply(kinds.configMaps, { metadata }, 'open the record of spend');
  const data = { [entryOf(server)]: JSON.stringify({ version: 1, ...server }) };
  await kube.patch(kinds.configMaps, { metadata }, { data }, { words: 'note what the server has cost' });
  const [hourly, total] = [server.price, billOf(server, cloud.billing, server.endedMs).total].map((each) =>
    formatPrice(each, server.currency),
  );
  context.noteInHistory(
    `stop paying ${hourly} an hour for server ${server.providerID}, which cost ${total} in all`,
  );
}

/** Until there are this many, entries stay as they are. That saves writes, and keeps the ConfigMap small. */
const FOLD_FROM = 50;

/** Adds old entries to the totals, in one conditional write. `inUse` are the servers that a claim may still record. */
export async function foldSpend(
  context: Context,
  cloud: CloudProfile,
  record: SpendRecord,
  inUse: ReadonlySet<unknown>,
) {
  const nowMs = context.now();
  const old = record.servers.filter(
    ({ providerID, endedMs = nowMs }) => nowMs - endedMs > HOUR && !inUse.has(providerID),
  );
  if (old.length < FOLD_FROM || !record.stored) return;
  const totals = {
    version: 1,
    currency: old.at(-1)?.currency ?? record.currency,
    days: foldedInto(record.days, old, cloud.billing, nowMs),
  };
  const data = {
    ...Object.fromEntries(old.map((each) => [entryOf(each), null])),
    [TOTALS]: JSON.stringify(totals),
  };
  await context.kube
    .patch(kinds.configMaps, record.stored, { data }, { words: 'add up what ended servers have cost' })
    .catch((error: unknown) => {
      // A claim has just added an entry. The next sweep tries again.
      if (!hasStatus(error, 409)) throw error;
    });
}
