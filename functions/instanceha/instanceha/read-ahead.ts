import { kinds, together } from '../../../shared/index.ts';
import { topologies } from './companions.ts';
import { instanceHa, type Pass } from './declaration.ts';
import { chooseImage, needsFixedUser } from './deployment.ts';
import { readAgent, readInputs } from './inputs.ts';
import { namesFor } from './names.ts';
import { networksAnnotation } from './networks.ts';

/** Starts what a pass over an InstanceHa is about to read. */
export function readAgentAhead(pass: Pass): void {
  const { metadata, status } = pass.object;
  const { name, namespace } = metadata;
  const names = namesFor(name);
  pass.readAhead((context) => {
    const [early, { kube }] = [{ ...pass, ...context, settings: pass.settings }, context];
    return together([
      kube.get(kinds.deployments, name, namespace).then((live) => needsFixedUser(early, live)),
      kube.list(instanceHa.kind, { namespace }),
      kube.listIfServed(topologies, { namespace }),
      readInputs(early),
      readAgent(early),
      chooseImage(early),
      networksAnnotation(early),
      // The children of a new object are created without a read.
      status && kube.get(kinds.serviceAccounts, names.serviceAccount, namespace),
      status && kube.get(kinds.roles, names.role, namespace),
      status && kube.get(kinds.roleBindings, names.roleBinding, namespace),
      status && kube.get(kinds.services, names.service, namespace),
    ]);
  });
}
