import {
  controllerOf,
  controls,
  kinds,
  SECOND,
  stalled,
  Stop,
  withParsedSpec,
  type KubeObject,
  type PassOf,
} from '../../../shared/index.ts';
import { controlPlane } from './declaration.ts';
import { accountOf, serviceAccountFor } from './manifests.ts';

type Pass = PassOf<typeof controlPlane>;

/** Makes the ServiceAccount, or sets our fields on one that the user made. */
export async function applyAccount(pass: Pass): Promise<void> {
  const { object, kube, children } = pass;
  const { disableCreate, labels, annotations } = object.spec.serviceAccount ?? {};
  if (disableCreate) return;
  const manifest = serviceAccountFor(object);
  const { name } = manifest.metadata;
  const live = await kube.get(kinds.serviceAccounts, name, object.metadata.namespace);
  const older = live && !controllerOf(live) && (await olderUserOf(pass, name));
  if (!older) {
    await children.apply(kinds.serviceAccounts, manifest, { unowned: 'share', live: live ?? null });
    return;
  }

  // Two control planes would remove each other's fields on every pass, so only the older one writes.
  const lacks = (found: Record<string, string> = {}, wanted: Record<string, string> = {}): boolean =>
    Object.entries(wanted).some(([key, value]) => found[key] !== value);
  if (!lacks(live.metadata.labels, labels) && !lacks(live.metadata.annotations, annotations)) return;
  const message = `CoderControlPlane ${older.metadata.name} sets the labels and annotations of ServiceAccount ${name}; set these there too, or name another account`;
  throw new Stop(stalled('ChildConflict', message, 10 * SECOND));
}

async function olderUserOf({ object, kube }: Pass, account: string): Promise<KubeObject | undefined> {
  const seniority = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return (await kube.list(controlPlane.kind, { namespace: object.metadata.namespace }))
    .flatMap((each) => withParsedSpec(controlPlane, each) ?? [])
    .filter(
      ({ metadata, spec }) =>
        !spec.serviceAccount?.disableCreate && accountOf(metadata.name, spec) === account,
    )
    .find((other) => seniority(other) < seniority(object));
}

/** A ServiceAccount that we made under another name is deleted. With `disableCreate`, ours are handed to the user. */
export async function releaseOtherAccounts({ object, kube }: Pass): Promise<void> {
  const { name, namespace, uid } = object.metadata;
  const all = await kube.list(kinds.serviceAccounts, { namespace, metadataOnly: true });
  for (const account of all.filter((each) => controls(object, each))) {
    if (object.spec.serviceAccount?.disableCreate) {
      const ownerReferences = account.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
      const words = `stop owning ServiceAccount ${namespace}/${account.metadata.name}`;
      await kube.patch(kinds.serviceAccounts, account, { metadata: { ownerReferences } }, { words });
    } else if (
      account.metadata.name !== accountOf(name, object.spec) &&
      !account.metadata.deletionTimestamp
    ) {
      await kube.delete(kinds.serviceAccounts, account);
    }
  }
}
