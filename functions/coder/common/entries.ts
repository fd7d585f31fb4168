import {
  controllerOf,
  controllerReference,
  failed,
  kinds,
  SECOND,
  stalled,
  Stop,
  together,
  type Context,
  type Pass,
  type Secret,
} from '../../../shared/index.ts';
import { planes, proxies } from './plane.ts';

export interface EntryRef {
  name: string;
  key: string;
}

/** One entry of a Secret, trimmed. */
export interface Entry {
  ref: EntryRef;
  secret?: kinds.SecretObject;
  value?: Secret;
}

export const entryRef = (ref: { name: string; key?: string }, defaultKey: string): EntryRef => ({
  name: ref.name.trim(),
  key: ref.key?.trim() || defaultKey,
});

/** Only "not found" counts as absence: any other failure to read throws. */
export async function readEntry(
  context: Context,
  namespace: string | undefined,
  ref: EntryRef,
): Promise<Entry> {
  const secret = await context.kube.get(kinds.secrets, ref.name, namespace);
  return { ref, secret, value: context.secrets.trimmed(secret?.data?.[ref.key]) };
}

export const whyUnusable = ({ ref, secret }: Entry): string =>
  secret ? `Secret ${ref.name} has nothing under "${ref.key}"` : `Secret ${ref.name} does not exist`;

/** It sets no timer: Secrets are watched. */
export function valueOf(entry: Entry, field: string): Secret {
  if (entry.value) return entry.value;
  throw new Stop(stalled('SecretMissing', `${field}: ${whyUnusable(entry)}`));
}

/**
 * Call it before issuing a token. Issuing revokes the current token, so a new one that cannot be stored would leave
 * none.
 */
export async function refuseUnwritable(pass: Pass<unknown, unknown>, { secret, ref }: Entry): Promise<void> {
  if (!secret) return;
  pass.children.refuseIfForeign(secret);
  if (secret.immutable)
    throw new Stop(stalled('ChildConflict', `Secret ${ref.name} is immutable; name another`));
  const keeper = controllerOf(secret) ? undefined : await otherKeeperOf(pass, ref.name);
  if (!keeper) return;
  const message = `Secret ${ref.name} keeps the token of ${keeper.kind} ${keeper.metadata.name}; name another`;
  throw new Stop(stalled('ChildConflict', message, 10 * SECOND));
}

/**
 * A Secret that the user made has no owner reference. Two objects that shared it would replace each other's token
 * for ever.
 */
async function otherKeeperOf({ kube, object }: Pass<unknown, unknown>, name: string) {
  const { namespace, uid } = object.metadata;
  const [allPlanes = [], allProxies = []] = await together([
    kube.listIfServed(planes, { namespace }),
    kube.listIfServed(proxies, { namespace }),
  ]);
  return [
    ...allPlanes.filter(
      ({ status }) => status?.operatorAccessReady && status.operatorTokenSecretRef?.name === name,
    ),
    ...allProxies.filter(({ status }) => status?.registered && status.proxyTokenSecretRef?.name === name),
  ].find(({ metadata }) => metadata.uid !== uid);
}

/**
 * Fails if the Secret has changed since it was read. A Secret that the user made gets the entry, but no owner
 * reference.
 */
export async function writeEntry(
  { kube, object }: Pass<unknown, unknown>,
  { ref, secret }: Entry,
  value: Secret,
  {
    labels,
    annotations,
  }: Record<'labels', Record<string, string>> & { annotations?: Record<string, string> },
): Promise<void> {
  const data = { [ref.key]: value };
  if (secret) {
    await kube.patch(kinds.secrets, secret, { metadata: { annotations }, data });
    return;
  }
  const { namespace } = object.metadata;
  const metadata = {
    name: ref.name,
    namespace,
    labels,
    annotations,
    ownerReferences: [controllerReference(object)],
  };
  if (!(await kube.create(kinds.secrets, { metadata, type: 'Opaque', data })))
    throw new Stop(failed('Conflict', `Secret ${ref.name} appeared during the pass`));
}
