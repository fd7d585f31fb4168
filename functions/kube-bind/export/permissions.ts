import {
  createOrRead,
  MINUTE,
  stalled,
  Stop,
  together,
  type Kind,
  type KubeObject,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { GRANTED_FOR } from '../apis/names.ts';
import { GRANT_KINDS, type LoosePass } from './declaration.ts';
import type { Grant } from './grants.ts';

type Stored = KubeObject & Pick<Grant, 'rules' | 'roleRef' | 'subjects'>;

/** A role or a binding that an export has now. */
export interface Held {
  kind: Kind;
  live: Stored;
}

/** Not the UID, which a restore from a backup changes. */
const labelOf = ({ object: { metadata }, secrets }: LoosePass): string =>
  secrets.digest([metadata.namespace, metadata.name]).slice(0, 32);

const describe = (kind: Kind, { name, namespace }: Grant['metadata']): string =>
  `${kind.kind} ${namespace ? `${namespace}/` : ''}${name}`;

export async function readHeld(pass: LoosePass): Promise<Held[]> {
  const labelSelector = `${GRANTED_FOR}=${labelOf(pass)}`;
  const list = async (kind: Kind) =>
    (await pass.kube.list(kind, { labelSelector })).map((live) => ({ kind, live }));
  return (await together(GRANT_KINDS.map(list))).flat();
}

/** Makes the export's roles and bindings exactly these. What is no longer wanted goes first. */
export async function setGrants(
  pass: LoosePass,
  wanted: readonly Grant[],
  held: readonly Held[],
): Promise<void> {
  const wantedIds = new Set(wanted.map(({ kind, metadata }) => describe(kind, metadata)));
  const unwanted = held.filter(({ kind, live }) => !wantedIds.has(describe(kind, live.metadata)));
  await inParallel(unwanted, ({ kind, live }) => pass.kube.delete(kind, live));

  const liveById = new Map(held.map(({ kind, live }) => [describe(kind, live.metadata), live]));
  const put = (grant: Grant) => putGrant(pass, grant, liveById.get(describe(grant.kind, grant.metadata)));
  // Roles first, so that nothing is bound to a role that turns out to be someone else's.
  await inParallel(
    wanted.filter(({ rules }) => rules),
    put,
  );
  await inParallel(
    wanted.filter(({ rules }) => !rules),
    put,
  );
}

async function putGrant(
  pass: LoosePass,
  { kind, ...grant }: Grant,
  known: Stored | undefined,
): Promise<void> {
  const { kube } = pass;
  const labels = { ...grant.metadata.labels, [GRANTED_FOR]: labelOf(pass) };
  const manifest = { ...grant, metadata: { ...grant.metadata, labels } };
  const live: Stored =
    known ??
    (await kube.get(kind, grant.metadata.name, grant.metadata.namespace)) ??
    (await createOrRead(kube, kind, manifest));
  checkOurs(pass, { kind, ...grant }, live);
  if (!sameJson(live.roleRef, grant.roleRef)) {
    // A binding's role cannot be changed.
    await kube.delete(kind, live);
    await kube.create(kind, manifest);
    return;
  }

  const [owner] = grant.metadata.ownerReferences ?? [];
  const owners = live.metadata.ownerReferences ?? [];
  const owned = !owner || owners.some(({ uid }) => uid === owner.uid);
  const labelled = Object.entries(labels).every(([key, value]) => live.metadata.labels?.[key] === value);
  const same = sameJson(live.rules ?? [], grant.rules ?? []) && sameJson(live.subjects, grant.subjects);
  if (owned && labelled && same) return;
  const ownerReferences = owned ? undefined : [...owners.filter(({ kind }) => kind !== owner.kind), owner];
  await kube.patch(kind, live, { ...grant, metadata: { labels, ownerReferences } });
}

/** An object without our label is upstream's, unless something in it points to another consumer or role. */
function checkOurs(pass: LoosePass, grant: Grant, live: Stored): void {
  const { labels, ownerReferences = [] } = live.metadata;
  const { namespace: consumer } = pass.object.metadata;
  const ours = labels?.[GRANTED_FOR]
    ? labels[GRANTED_FOR] === labelOf(pass)
    : sameJson(live.roleRef, grant.roleRef) &&
      ownerReferences.every(({ kind, name }) => kind === 'Namespace' && name === consumer);
  if (ours) return;
  const message = `${describe(grant.kind, live.metadata)} exists and is not this export's; delete it, or give the export another name`;
  throw new Stop(stalled('PermissionConflict', message, MINUTE));
}
