import * as z from 'zod';
import { parseJson } from '../../../shared/json.ts';
import { configMaps } from '../../../shared/kube/kinds.ts';
import { hasStatus } from '../../../shared/kube/request.ts';
import type { Manifest, NewMetadata } from '../../../shared/kube/types.ts';
import { stalled, wait } from '../../../shared/queue/outcome.ts';
import type { Kube } from '../../../shared/runtime/kube.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import { DISRUPTION_REASONS } from '../node-pool/schema.ts';
import { LEDGER } from './declaration.ts';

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
  replacements: z.array(z.string()),
  startedMs: z.number(),
});
export type Command = z.infer<typeof command>;

const entries = z.object({
  version: z.literal(1),
  orders: z.array(order),
  commands: z.array(command),
  proposal: z
    .object({ reason, claims: z.array(z.string()), types: z.array(z.string()), notBeforeMs: z.number() })
    .optional(),
});
export type Entries = z.infer<typeof entries>;

const overtaken = (): Stop => new Stop(wait(250, 'Conflict', 'another pass has acted meanwhile', 30_000));

/**
 * What the autoscaler has begun and not finished, in one ConfigMap. A pass reads it before anything else and
 * writes it, conditionally, before it buys or disrupts. So of two overlapping passes only one acts,
 * and a pass that dies leaves its work to the next.
 */
export class Ledger {
  readonly #kube: Kube;
  #stored: { metadata: NewMetadata } | undefined;
  #entries: Entries = { version: 1, orders: [], commands: [] };

  private constructor(kube: Kube) {
    this.#kube = kube;
  }

  static async read(kube: Kube): Promise<Ledger> {
    const ledger = new Ledger(kube);
    const stored = await kube.get(configMaps, LEDGER.name, LEDGER.namespace);
    ledger.#stored = stored;
    const text = stored?.data?.[ENTRY];
    if (text === undefined) return ledger;
    const { data } = entries.safeParse(parseJson(text));
    if (!data) {
      const { name, namespace } = LEDGER;
      const message = `ConfigMap ${namespace}/${name} was edited or is from a newer Outboard; upgrade, or roll back what it records with: kubectl -n ${namespace} delete configmap ${name}`;
      throw new Stop(stalled('LedgerUnreadable', message));
    }
    ledger.#entries = data;
    return ledger;
  }

  get entries(): Readonly<Entries> {
    return this.#entries;
  }

  /** Ends the pass if anyone else has written since it was read. */
  async write(changes: Partial<Entries>, words: string): Promise<void> {
    const next = { ...this.#entries, ...changes };
    const patch = { data: { [ENTRY]: JSON.stringify(next) } };
    try {
      this.#stored = await this.#kube.patch(configMaps, this.#stored ?? (await this.#open()), patch, {
        words,
      });
    } catch (error) {
      throw hasStatus(error, 409) ? overtaken() : error;
    }
    this.#entries = next;
  }

  /** By apply, since the right to create can be confined to one name only that way. */
  async #open(): Promise<{ metadata: NewMetadata }> {
    const opened = await this.#kube.apply(configMaps, { metadata: LEDGER }, "open the autoscaler's ledger");
    if (opened.data?.[ENTRY] !== undefined) throw overtaken();
    return opened;
  }
}
