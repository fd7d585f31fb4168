import { createHash } from 'node:crypto';
import { createOrRead, kinds, MINUTE, SECOND, Stop, wait, type KubeObject } from '../../../shared/index.ts';
import type { Pass } from './declaration.ts';
import { AUTHOR, CLAIM, IDENTITY, OLD_IDENTITY } from '../apis/names.ts';
import { Refusal } from './stops.ts';

export interface ConsumerNamespace {
  name: string;
  /** Unset while it is still to be created. */
  existing?: KubeObject;
}

/** The message is the same for every cause, so that it tells the requester nothing about the consumer. */
const CONFLICT =
  'This identity is not available to requests in this namespace. Use another identity, or ask an administrator ' +
  `to check the annotation ${CLAIM} of the consumer's namespace; then create the request again`;

/** Upstream's hash, so that a consumer keeps its namespace whichever backend serves it. */
export function identityHash(identity: string): string {
  const head = createHash('sha224').update(identity).digest().subarray(0, 8);
  const leadingZeros = head.findIndex((byte) => byte !== 0);
  return '0'.repeat(Math.max(leadingZeros, 0)) + head.readBigUInt64BE().toString(36);
}

const identityOf = ({ metadata: { annotations } }: KubeObject): string | undefined =>
  annotations?.[IDENTITY] ?? annotations?.[OLD_IDENTITY];

export const isClaimedBy = (request: KubeObject, consumer: KubeObject): boolean =>
  consumer.metadata.annotations?.[CLAIM] === request.metadata.namespace;

/** The namespaces that bear this identity, else the one that has its name, else none. */
export async function candidatesFor({ kube, settings }: Pass, identity: string) {
  const name = settings['kube-bind'].namespacePrefix + identityHash(identity);
  const all = await kube.list(kinds.namespaces, { metadataOnly: true });
  const bearers = all.filter(({ metadata }) => metadata.annotations?.[IDENTITY] === identity);
  return {
    name,
    candidates: bearers.length > 0 ? bearers : all.filter(({ metadata }) => metadata.name === name),
  };
}

/** Stops the pass unless these are at most one namespace, which is this identity's and this request's to use. */
function checkUsable({ object, log }: Pass, identity: string, candidates: readonly KubeObject[]): void {
  // Another namespace's request must not wait here. It would learn of the deletion, and take the identity as soon as
  // it is free.
  const foreign = candidates.some((each) => each.metadata.annotations?.[CLAIM] && !isClaimedBy(object, each));
  if (!foreign && candidates.some(({ metadata }) => metadata.deletionTimestamp))
    throw new Stop(
      wait(2 * SECOND, 'NamespaceTerminating', 'the consumer namespace is being deleted', MINUTE),
    );
  const [first, second] = candidates;
  const cause =
    first &&
    ((second && 'several namespaces bear the identity') ||
      (identityOf(first) !== identity && 'the name is taken by a namespace without this identity') ||
      (!isClaimedBy(object, first) && `${CLAIM} does not name the request's namespace`));
  if (!cause) return;
  log.warn('identity conflict', {
    problem: cause,
    namespaces: candidates.map(({ metadata }) => metadata.name),
  });
  throw new Refusal('IdentityConflict', CONFLICT);
}

/** Only reads. */
export async function findNamespace(pass: Pass, identity: string): Promise<ConsumerNamespace> {
  const { name, candidates } = await candidatesFor(pass, identity);
  checkUsable(pass, identity, candidates);
  const [existing] = candidates;
  return { name: existing?.metadata.name ?? name, existing };
}

/** The claim goes in the create, so that of two requests that race for an identity exactly one gets it. */
export async function claimNamespace(
  pass: Pass,
  identity: string,
  { name, existing }: ConsumerNamespace,
): Promise<void> {
  const { metadata, spec } = pass.object;
  const annotations = { [IDENTITY]: identity, [AUTHOR]: spec.author, [CLAIM]: metadata.namespace ?? '' };
  const namespace =
    existing ?? (await createOrRead(pass.kube, kinds.namespaces, { metadata: { name, annotations } }));
  checkUsable(pass, identity, [namespace]);
  if (namespace.metadata.annotations?.[IDENTITY] === identity) return;
  const renamed = { [IDENTITY]: identity, [OLD_IDENTITY]: null };
  const words = `bring the identity annotation of Namespace ${name} up to date`;
  await pass.kube.patch(kinds.namespaces, namespace, { metadata: { annotations: renamed } }, { words });
}
