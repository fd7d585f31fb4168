import * as z from 'zod';
import { HOUR, type PassOf } from '../../../shared/index.ts';
import { claimFor, CLAIMS, writeClaims, type Claim } from './claims.ts';
import type { provisioner } from './declaration.ts';
import type { Wanted } from './wanted.ts';

type Pass = PassOf<typeof provisioner>;

/**
 * Saves a new provisioner one round trip. Where a sibling has just been given a key, its organization's ID is known,
 * so the key is claimed while Coder is still being asked. Nothing is issued until Coder has confirmed the ID.
 */
export class FirstClaim {
  readonly #pass: Pass;
  readonly #wanted: Wanted;
  readonly #entry;
  readonly #isNew: boolean;
  #knownID: string | undefined;
  #unused: Claim | undefined;

  constructor(pass: Pass, wanted: Wanted) {
    const { metadata, status } = pass.object;
    this.#pass = pass;
    this.#wanted = wanted;
    this.#isNew = !status && !metadata.annotations?.[CLAIMS];
    const name = `coder-organization/v1/${metadata.namespace}/${wanted.plane}/${encodeURIComponent(wanted.organization)}`;
    this.#entry = { name, schema: z.string(), lifetimeMs: 24 * HOUR };
  }

  async recall(): Promise<void> {
    if (this.#isNew) this.#knownID = await this.#pass.cache.get(this.#entry).catch(() => undefined);
  }

  async make(): Promise<void> {
    if (!this.#knownID) return;
    const claim = claimFor(this.#pass.object, this.#wanted, this.#knownID);
    await this.#pass.annotate(
      writeClaims([claim], this.#pass.now()),
      `record key ${claim.name} before issuing it`,
    );
    this.#unused = claim;
  }

  /** Whether this very claim is on the object already. If not, the caller writes it over ours. */
  covers(claim: Claim): boolean {
    const made = this.#unused;
    this.#unused = undefined;
    return made?.organizationID === claim.organizationID;
  }

  /** A claim that no key followed is withdrawn, or deleting the object would revoke someone else's key of that name. */
  async close(issuedIn: string | undefined): Promise<void> {
    const [pass, unused] = [this.#pass, this.#unused];
    if (unused) await pass.annotate(writeClaims([], pass.now()), `withdraw the claim to key ${unused.name}`);
    if (this.#isNew && issuedIn && issuedIn !== this.#knownID)
      await pass.cache.set(this.#entry, issuedIn).catch(() => {});
  }
}
