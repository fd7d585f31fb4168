import { kinds, together, type Outcome, type PassOf } from '../../../shared/index.ts';
import { afterwards, runWorkload, variableIn, type Deployment, type Template } from '../common/workload.ts';
import { applyAccount, releaseOtherAccounts } from './account.ts';
import { sourceMissing, type ContainerView } from './container.ts';
import type { controlPlane } from './declaration.ts';
import { deploymentFor, serviceFor, urlOf } from './manifests.ts';
import { ACCESS_URL } from './validate.ts';

type Pass = PassOf<typeof controlPlane>;

/** Revision 2 has the URL of `spec.database`. Whether we set the access URL depends on the `envFrom` sources. */
const TEMPLATE = { revision: 2, inputs: (template: Template) => !!variableIn(template, ACCESS_URL) };

/** The ServiceAccount, the Deployment and the Service. */
export function runServer(pass: Pass, container: ContainerView): Promise<Outcome> {
  return runWorkload(pass, pass.object.metadata.name, async (live) => {
    const pods = afterwards(applyAccount(pass), () => runPods(pass, container, live));
    const [deployment] = await together([pods, runService(pass)]);
    await releaseOtherAccounts(pass);
    return deployment;
  });
}

async function runPods({ object, children }: Pass, container: ContainerView, live: Deployment | undefined) {
  const { envUseClusterAccessURL = true } = object.spec;
  const missing = await container.missingSource();
  // The missing source may set the access URL, and no new pod could start without it anyway.
  if (missing && live) throw sourceMissing('spec.envFrom', missing);
  const setAccessUrl = envUseClusterAccessURL && !(await container.sets(ACCESS_URL));
  const deployment = await children.apply(kinds.deployments, deploymentFor(object, { setAccessUrl }), {
    live: live ?? null,
    template: TEMPLATE,
  });
  if (missing) throw sourceMissing('spec.envFrom', missing);
  return deployment;
}

/** Provisioners get a new key when the URL changes, so it changes only after the Service has. */
async function runService({ object, children, status }: Pass): Promise<void> {
  await children.apply(kinds.services, serviceFor(object));
  status.set({ url: urlOf(object) });
}
