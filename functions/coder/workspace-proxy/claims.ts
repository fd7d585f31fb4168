import * as z from 'zod';
import {
  stalled,
  Stop,
  together,
  withParsedSpec,
  type ClusterSettings,
  type Context,
  type Resource,
} from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { readEntry } from '../common/entries.ts';
import { coderAt, findAddress } from './address.ts';
import { workspaceProxy } from './declaration.ts';
import type { Registration } from './proxy-api.ts';
import type { Status } from './schema.ts';
import { originIn } from './token.ts';
import { generatedRefOf, proxyNameOf } from './wanted.ts';

/** Every registration that this object may have made and has not deleted. It is written before each one. */
export const CLAIMS = 'outboard.dev/registrations';

const claimSchema = z.object({
  coderURL: z.string(),
  /** In lower case. */
  name: z.string(),
  /** The session token that it was made with, and a checksum of its value then. */
  credentials: z.object({ name: z.string(), key: z.string(), checksum: z.string() }),
  /** When a token was last asked for. Unset for an inherited one. */
  issuedAt: z.number().optional(),
});
export type Claim = z.infer<typeof claimSchema>;
type Place = Pick<Claim, 'coderURL' | 'name'>;
type Owner = Resource<unknown, Status>;

const recordSchema = z.object({ version: z.literal(1), claims: z.array(claimSchema) });

export const writeClaims = (claims: readonly Claim[]) => ({
  [CLAIMS]: JSON.stringify({ version: 1, claims }),
});

const recordedIn = ({ metadata }: Owner): Claim[] | undefined =>
  metadata.annotations?.[CLAIMS] === undefined
    ? []
    : recordSchema.safeParse(parseJson(metadata.annotations[CLAIMS])).data?.claims;

export function claimsOf(object: Owner): Claim[] {
  const claims = recordedIn(object);
  if (claims) return claims;
  const message = `the annotation ${CLAIMS} is damaged or from a newer Outboard; upgrade, or remove it`;
  throw new Stop(stalled('InvalidAnnotation', message));
}

/** An ID of a registration that is the same for every object that can reach it. Undefined if this object may not. */
export function keyOf(
  settings: ClusterSettings,
  { metadata }: Owner,
  { coderURL, name }: Place,
): string | undefined {
  const address = findAddress(settings, metadata.namespace ?? '', coderURL);
  return 'reason' in address ? undefined : `${coderAt(address)} ${name}`;
}

/** The Go operator recorded nothing, so what it registered is what the spec names. */
function placesOf(object: Owner): Place[] {
  const recorded = recordedIn(object) ?? [];
  const bootstrap = withParsedSpec(workspaceProxy, object)?.spec.bootstrap;
  if (recorded.length > 0 || !bootstrap || !object.status?.registered) return recorded;
  return [{ coderURL: bootstrap.coderURL, name: proxyNameOf(object.metadata.name, bootstrap).toLowerCase() }];
}

/** Another object, in any namespace, that has priority for a registration. If both hold it, the older one wins. */
export async function rivalFor(
  { kube, settings }: Context,
  self: Owner,
  place: Place,
): Promise<Owner | undefined> {
  const key = keyOf(settings, self, place);
  const holds = (object: Owner): boolean =>
    placesOf(object).some((each) => keyOf(settings, object, each) === key);
  return (await kube.list(workspaceProxy.kind)).find(
    (other) =>
      key !== undefined && !isSame(self, other) && holds(other) && (!holds(self) || outranks(other, self)),
  );
}

/**
 * The same for an object that reaches this Coder at another address. The ID that is stored with its token shows that
 * the registration is the same. It reads Secrets, so call it only before ending a token.
 */
export async function holderOf(
  context: Context,
  self: Owner,
  { id, name }: Registration,
): Promise<Owner | undefined> {
  const namesakes = (await context.kube.list(workspaceProxy.kind)).filter((each) =>
    placesOf(each).some((place) => place.name === name.toLowerCase()),
  );
  if (namesakes.every((each) => isSame(self, each))) return undefined;
  const ids = await together(namesakes.map((each) => registrationIDOf(context, each)));
  const holders = namesakes.filter((_each, index) => ids[index] === id);
  const holdsToo = holders.some((each) => isSame(self, each));
  return holders.find((other) => !isSame(self, other) && (!holdsToo || outranks(other, self)));
}

async function registrationIDOf(context: Context, object: Owner): Promise<string | undefined> {
  const { name, namespace } = object.metadata;
  const bootstrap = withParsedSpec(workspaceProxy, object)?.spec.bootstrap;
  return bootstrap && originIn(await readEntry(context, namespace, generatedRefOf(name, bootstrap)))?.proxyID;
}

const isSame = (a: Owner, b: Owner): boolean => a.metadata.uid === b.metadata.uid;

/** Of two that hold a registration, the older one keeps it, unless that one is being deleted. */
function outranks({ metadata: other }: Owner, { metadata: self }: Owner): boolean {
  const seniority = (each: Owner['metadata']): string =>
    `${each.creationTimestamp} ${each.namespace}/${each.name}`;
  return !other.deletionTimestamp && (!!self.deletionTimestamp || seniority(other) < seniority(self));
}
