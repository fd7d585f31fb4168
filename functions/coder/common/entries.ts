import {
  controllerReference,
  failed,
  kinds,
  stalled,
  Stop,
  type Context,
  type Pass,
  type Secret,
} from '../../../shared/index.ts';
import type { JsonObject } from '../../../shared/util/json.ts';
import type { EntryRef } from './secret-refs.ts';

/** How coder-k8s marks a Secret as a credential, and lists the origins that may receive it. */
const CREDENTIAL = 'coder.com/credential';
const DESTINATIONS = 'coder.com/credential-destinations';

/** One entry of a Secret, trimmed. */
export interface Entry {
  ref: EntryRef;
  secret?: kinds.SecretObject;
  value?: Secret;
}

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
export function refuseUnwritable(pass: Pass<unknown, unknown>, { secret, ref }: Entry): void {
  if (!secret) return;
  pass.children.refuseIfForeign(secret);
  if (secret.immutable)
    throw new Stop(stalled('ChildConflict', `Secret ${ref.name} is immutable; name another`));
}

/** Fails if the Secret has changed since it was read. */
export async function updateMetadata({ kube }: Context, entry: Entry, metadata: JsonObject, words: string) {
  return {
    ...entry,
    secret: entry.secret && (await kube.patch(kinds.secrets, entry.secret, { metadata }, { words })),
  };
}

/** Origins that are already listed stay, because a person may have added them. */
function withOrigin(listed: string | undefined, url: string): string | undefined {
  if (!URL.canParse(url)) return listed;
  const { origin } = new URL(url);
  const origins = listed?.split(',').flatMap((each) => each.trim() || []) ?? [];
  return origins.includes(origin) ? listed : [...origins, origin].join();
}

/** For a Secret that was made for this object. It makes no call if the marks are there. */
export async function markAsCredential(context: Context, entry: Entry, destination: string): Promise<Entry> {
  const { labels, annotations } = entry.secret?.metadata ?? {};
  const destinations = withOrigin(annotations?.[DESTINATIONS], destination);
  if (labels?.[CREDENTIAL] === 'true' && destinations === annotations?.[DESTINATIONS]) return entry;
  const metadata = { labels: { [CREDENTIAL]: 'true' }, annotations: { [DESTINATIONS]: destinations } };
  return updateMetadata(context, entry, metadata, `label Secret ${entry.ref.name} as a credential`);
}

export interface NewEntry {
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  /** The URL that the value is sent to. */
  destination: string;
}

/**
 * Fails if the Secret has changed since it was read. A Secret that the user made gets the entry, but no label and no
 * owner reference.
 */
export async function writeEntry(
  { kube, object }: Pass<unknown, unknown>,
  { ref, secret }: Entry,
  value: Secret,
  { labels, annotations, destination }: NewEntry,
): Promise<void> {
  const data = { [ref.key]: value };
  if (secret) {
    await kube.patch(kinds.secrets, secret, { metadata: { annotations }, data });
    return;
  }
  const destinations = withOrigin(undefined, destination);
  const metadata = {
    name: ref.name,
    namespace: object.metadata.namespace,
    labels: { ...labels, [CREDENTIAL]: 'true' },
    annotations: { ...annotations, ...(destinations && { [DESTINATIONS]: destinations }) },
    ownerReferences: [controllerReference(object)],
  };
  if (!(await kube.create(kinds.secrets, { metadata, type: 'Opaque', data })))
    throw new Stop(failed('Conflict', `Secret ${ref.name} appeared during the pass`));
}
