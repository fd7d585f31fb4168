import * as z from 'zod';
import {
  controllerOf,
  controls,
  kinds,
  SECOND,
  stalled,
  Stop,
  type KubeObject,
  type Pass,
} from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { markAsCredential, updateMetadata, type Entry } from './entries.ts';
import { entryUserOf, entryUsersIn, type EntryUser } from './entry-users.ts';
import type { EntryRef } from './secret-refs.ts';

/** On a Secret of the user: which object writes each entry. It goes by name, so that it survives a restore. */
const WRITERS = 'outboard.dev/entry-writers';

const writersSchema = z.object({
  version: z.literal(1),
  writers: z.array(z.object({ key: z.string(), kind: z.string(), name: z.string() })),
});

const writersOf = ({ metadata }: KubeObject) =>
  writersSchema.safeParse(parseJson(metadata.annotations?.[WRITERS])).data?.writers ?? [];

const wasMadeFor = ({ object, labels }: EntryUser, secret: KubeObject): boolean =>
  controllerOf(secret)
    ? controls(object, secret)
    : Object.entries(labels).every(([name, value]) => secret.metadata.labels?.[name] === value);

const isWriter = ({ object }: EntryUser, secret: KubeObject, entry: string): boolean =>
  writersOf(secret).some(
    ({ key, kind, name }) => key === entry && kind === object.kind && name === object.metadata.name,
  );

/**
 * Call it before using the entry that holds this object's credential. Two objects that shared one would revoke each
 * other's credential for ever, so the second stalls. `destination` is the URL that the credential is sent to.
 * Returns the entry as it is afterwards.
 */
export async function claimEntry(
  pass: Pass<unknown, unknown>,
  entry: Entry,
  destination: string,
): Promise<Entry> {
  const { secret, ref } = entry;
  if (!secret) return entry;
  const { object } = pass;
  const self = entryUserOf(object);
  if (wasMadeFor(self, secret)) {
    const adopted = await pass.children.adopt(kinds.secrets, secret, self.labels);
    return markAsCredential(pass, { ...entry, secret: adopted }, destination);
  }
  if (isWriter(self, secret, ref.key)) return entry;

  const use = otherUseOf(self, { ...entry, secret }, await entryUsersIn(pass, object.metadata.namespace));
  if (use) {
    const message = `the entry "${ref.key}" of Secret ${ref.name} holds ${use}; name another Secret`;
    throw new Stop(stalled('ChildConflict', message, 10 * SECOND));
  }
  if (controllerOf(secret)) return entry;
  // The write fails if the Secret has changed, so only one of two objects that start together gets the entry.
  const writers = [
    ...writersOf(secret).filter(({ key }) => key !== ref.key),
    { key: ref.key, kind: object.kind, name: object.metadata.name },
  ];
  const annotations = { [WRITERS]: JSON.stringify({ version: 1, writers }) };
  return updateMetadata(pass, entry, { annotations }, `claim the entry "${ref.key}" of Secret ${ref.name}`);
}

/** What the entry is already used for, in words. */
function otherUseOf(
  self: EntryUser,
  entry: Entry & { secret: KubeObject },
  all: EntryUser[],
): string | undefined {
  const { ref, secret, value } = entry;
  const isEntry = (other?: EntryRef): boolean => other?.name === ref.name && other.key === ref.key;
  const inWords = (content: string, { object }: EntryUser): string =>
    `the ${content} of ${object.kind} ${object.metadata.name}`;
  const seniority = ({ object: { metadata, kind } }: EntryUser): string =>
    `${metadata.creationTimestamp} ${metadata.name} ${kind}`;
  const others = all.filter(({ object }) => object.metadata.uid !== self.object.metadata.uid);
  const established = isEntry(self.reported);

  const writer =
    others.find(
      (other) =>
        [other.wanted, other.reported].some(isEntry) &&
        (wasMadeFor(other, secret) || isWriter(other, secret, ref.key)),
    ) ??
    // A Secret with no record, where both may believe that they hold the entry. Then the older one does.
    others.find((other) => isEntry(other.reported) && (!established || seniority(other) < seniority(self)));
  if (writer) return inWords(writer.content, writer);
  if (established || !value) return undefined;

  return all
    .flatMap((user) => user.inputs.map((input) => ({ ...input, user })))
    .filter((input) => isEntry(input.ref) && input.content !== self.content)
    .map(({ content, user }) => inWords(content, user))[0];
}
