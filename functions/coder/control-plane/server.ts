import { controls, kinds, together, type Outcome, type PassOf } from '../../../shared/index.ts';
import { awaitsAnEdit, runWorkload, type Deployment } from '../common/workload.ts';
import { sourceMissing, type ContainerView } from './container.ts';
import type { controlPlane } from './declaration.ts';
import { accountOf, deploymentFor, serviceAccountFor, serviceFor, urlOf } from './manifests.ts';
import { ACCESS_URL } from './validate.ts';

type Pass = PassOf<typeof controlPlane>;

/** The ServiceAccount, the Deployment and the Service. */
export function runServer(pass: Pass, container: ContainerView): Promise<Outcome> {
  return runWorkload(pass, pass.object.metadata.name, async (live) => {
    const [deployment] = await together([runPods(pass, container, live), runService(pass)]);
    await releaseOtherAccounts(pass);
    return deployment;
  });
}

async function runPods({ object, children }: Pass, container: ContainerView, live: Deployment | undefined) {
  const { serviceAccount, envUseClusterAccessURL = true } = object.spec;
  if (!serviceAccount?.disableCreate)
    await children.apply(kinds.serviceAccounts, serviceAccountFor(object), { unowned: 'share' });
  if (awaitsAnEdit(object, live)) return live;

  const missing = await container.missingSource();
  // The missing source may set the access URL, and no new pod could start without it anyway.
  if (missing && live) throw sourceMissing('spec.envFrom', missing);
  const setAccessUrl = envUseClusterAccessURL && !(await container.sets(ACCESS_URL));
  const deployment = await children.apply(kinds.deployments, deploymentFor(object, { setAccessUrl }), {
    live: live ?? null,
  });
  if (missing) throw sourceMissing('spec.envFrom', missing);
  return deployment;
}

/** Provisioners get a new key when the URL changes, so it changes only after the Service has. */
async function runService({ object, children, status }: Pass): Promise<void> {
  await children.apply(kinds.services, serviceFor(object));
  status.set({ url: urlOf(object) });
}

/** A ServiceAccount that we made under another name is deleted. With `disableCreate`, ours are handed to the user. */
async function releaseOtherAccounts({ object, kube }: Pass): Promise<void> {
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
