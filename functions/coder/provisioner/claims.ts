import * as z from 'zod';
import { stalled, Stop, type Resource } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import type { Spec, Status } from './schema.ts';
import type { Wanted } from './wanted.ts';

/** Every key that this provisioner may have made and has not revoked. It is written before each create. */
export const CLAIMS = 'outboard.dev/keys';

const claimSchema = z.object({
  plane: z.string(),
  organization: z.string(),
  /** Absent only for a key that the Go operator issued and did not finish recording. */
  organizationID: z.string().optional(),
  name: z.string(),
  /** The `spec.bootstrap` token that it was made with, if any. */
  token: z.object({ name: z.string(), key: z.string().optional() }).optional(),
});
export type Claim = z.infer<typeof claimSchema>;

const recordSchema = z.object({ version: z.literal(1), claims: z.array(claimSchema) });

type Provisioner = Resource<unknown, Status>;

/** `at` makes each write a change, so that of two overlapping passes only one gets through. */
export const writeClaims = (claims: readonly Claim[], at: number): Record<string, string | null> => ({
  [CLAIMS]: claims.length > 0 ? JSON.stringify({ version: 1, claims, at }) : null,
});

/** The key that the status describes. */
export function heldBy({ status }: Provisioner, planeInSpec = ''): Claim | undefined {
  if (!status?.provisionerKeyName) return undefined;
  return {
    plane: status.controlPlaneRefName || planeInSpec,
    organization: status.organizationName || 'default',
    organizationID: status.organizationID || undefined,
    name: status.provisionerKeyName.toLowerCase(),
  };
}

const readRecord = (object: Provisioner) =>
  recordSchema.safeParse(parseJson(object.metadata.annotations?.[CLAIMS] ?? '{"version":1,"claims":[]}'))
    .data;

export function claimsOf(object: Provisioner, planeInSpec?: string): Claim[] {
  const recorded = readRecord(object)?.claims;
  if (!recorded) {
    const message = `the annotation ${CLAIMS} is damaged or from a newer Outboard; upgrade, or remove it`;
    throw new Stop(stalled('InvalidAnnotation', message));
  }
  const held = heldBy(object, planeInSpec);
  return held && !recorded.some((claim) => sameKey(claim, held)) ? [...recorded, held] : recorded;
}

/** By ID where both have one: `default` is an alias of another name. */
export const sameKey = (a: Claim, b: Claim): boolean =>
  a.plane === b.plane &&
  a.name === b.name &&
  (a.organizationID && b.organizationID
    ? a.organizationID === b.organizationID
    : a.organization === b.organization);

/**
 * Another provisioner that has priority for this key name. Holding the key counts for more than having claimed it.
 * If both hold it, which the Go operator allowed, the older one wins.
 */
export function rivalFor(
  claim: Claim,
  self: Provisioner,
  all: readonly Provisioner[],
): Provisioner | undefined {
  // Control planes that share a database share their keys, also across namespaces. The organization's ID shows that.
  const isClaimed = (object: Provisioner, other: Claim): boolean =>
    claim.organizationID && other.organizationID
      ? claim.organizationID === other.organizationID && claim.name === other.name
      : object.metadata.namespace === self.metadata.namespace && sameKey(other, claim);
  const holds = (object: Provisioner): boolean => {
    const held = heldBy(object);
    return !!held && isClaimed(object, held);
  };
  const seniority = ({ metadata }: Provisioner): string =>
    `${metadata.creationTimestamp} ${metadata.name} ${metadata.namespace}`;
  return all.find((other) => {
    if (other.metadata.uid === self.metadata.uid) return false;
    if (!holds(self))
      return holds(other) || !!readRecord(other)?.claims.some((each) => isClaimed(other, each));
    return holds(other) && (!!self.metadata.deletionTimestamp || seniority(other) < seniority(self));
  });
}

export const claimFor = (object: Resource<Spec>, wanted: Wanted, organizationID: string) =>
  ({
    plane: wanted.plane,
    organization: wanted.organization,
    organizationID,
    name: wanted.keyName,
    token: object.spec.bootstrap?.credentialsSecretRef,
  }) satisfies Claim;
