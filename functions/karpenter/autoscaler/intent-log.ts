import * as z from 'zod';
import {
  hasStatus,
  kinds,
  PRIVATE,
  stalled,
  Stop,
  wait,
  type Kube,
  type Manifest,
  type NewMetadata,
} from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { DISRUPTION_REASONS } from '../apis/nodepool.ts';
import { INTENT_LOG_CONFIG_MAP } from './declaration.ts';

const ENTRY = 'ledger.json';
const reason = z.enum(DISRUPTION_REASONS);

/** A NodeClaim that has been decided on and may not exist yet. */
const order = z.object({
  claim: z.looseObject({ metadata: z.looseObject({ name: z.string() }) }).transform((each): Manifest => each),
  words: z.string(),
  atMs: z.number(),
});
export type Order = z.infer<typeof order>;

/** A disruption under way. Claims are given by name. */
const command = z.object({
  reason,
  words: z.string(),
  claims: z.array(z.string()),
  /** The further claims of a merge, which wait for their turn in the budget and are not touched until then. */
  queued: z.array(z.string()).optional(),
  replacements: z.array(z.string()),
  startedMs: z.number(),
  /** Expiry has the reason `Drifted`, whose budget it shares. */
  expired: z.boolean().optional(),
  /** A static pool is scaled down. Its nodes go whether or not their pods have another place. */
  surplus: z.boolean().optional(),
});
export type CommandRecord = z.infer<typeof command>;

export const causeOf = ({ reason, expired, surplus }: CommandRecord): string =>
  surplus ? 'Overprovisioned' : expired ? 'Expired' : reason;

const entries = z.object({
  version: z.literal(1),
  orders: z.array(order),
  commands: z.array(command),
  proposal: z
    .object({ reason, claims: z.array(z.string()), types: z.array(z.string()), notBeforeMs: z.number() })
    .optional(),
  /** By workload: a consolidation has lately moved some of its `pods`. */
  moved: z.record(z.string(), z.object({ pods: z.int(), untilMs: z.number() })).optional(),
});
export type Entries = z.infer<typeof entries>;

const conflict = (): Stop => new Stop(wait(250, 'Conflict', 'another pass has acted meanwhile', 30_000));

/**
 * What the autoscaler has begun and not finished, in one ConfigMap. A pass reads it before anything else and
 * writes it, conditionally, before it buys or disrupts. So of two overlapping passes only one acts,
 * and a pass that dies leaves its work to the next.
 */
export class IntentLog {
  readonly #kube: Kube;
  #stored: { metadata: NewMetadata } | undefined;
  #entries: Entries = { version: 1, orders: [], commands: [] };

  private constructor(kube: Kube) {
    this.#kube = kube;
  }

  static async read(kube: Kube): Promise<IntentLog> {
    const intentLog = new IntentLog(kube);
    const stored = await kube.get(
      kinds.configMaps,
      INTENT_LOG_CONFIG_MAP.name,
      INTENT_LOG_CONFIG_MAP.namespace,
    );
    intentLog.#stored = stored;
    const text = stored?.data?.[ENTRY];
    if (text === undefined) return intentLog;
    const { data } = entries.safeParse(parseJson(text));
    if (!data) {
      const { name, namespace } = INTENT_LOG_CONFIG_MAP;
      const message = `ConfigMap ${namespace}/${name} was edited or is from a newer Outboard; upgrade, or roll back what it records with: kubectl -n ${namespace} delete configmap ${name}`;
      throw new Stop(stalled('LedgerUnreadable', message));
    }
    intentLog.#entries = data;
    return intentLog;
  }

  get entries(): Readonly<Entries> {
    return this.#entries;
  }

  /** Ends the pass if anyone else has written since it was read. */
  async write(changes: Partial<Entries>, words: string): Promise<void> {
    const next = { ...this.#entries, ...changes };
    const patch = { data: { [ENTRY]: JSON.stringify(next) } };
    try {
      this.#stored = await this.#kube.patch(kinds.configMaps, this.#stored ?? (await this.#open()), patch, {
        words,
      });
    } catch (error) {
      throw hasStatus(error, 409) ? conflict() : error;
    }
    this.#entries = next;
  }

  /** It is created by server-side apply, because only then can RBAC limit `create` to one name. */
  async #open(): Promise<{ metadata: NewMetadata }> {
    const opened = await this.#kube.apply(
      kinds.configMaps,
      { metadata: { ...INTENT_LOG_CONFIG_MAP, annotations: { [PRIVATE]: 'true' } } },
      "open the autoscaler's intent log",
    );
    if (opened.data?.[ENTRY] !== undefined) throw conflict();
    return opened;
  }
}
