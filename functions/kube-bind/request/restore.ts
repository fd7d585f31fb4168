import { kinds, stalled, Stop, together, type KubeObject } from '../../../shared/index.ts';
import { clusterBindings, type SecretKeyRef } from './companions.ts';
import { kubeconfigRefOf } from './consumer.ts';
import type { Pass } from './declaration.ts';
import { BINDING, CLAIM } from './names.ts';
import { candidatesFor, isClaimedBy } from './namespace.ts';
import { readSlot, responseOf, writeResponse } from './response.ts';
import { during } from './stops.ts';

const revoked = (cause: string): Stop => new Stop(stalled('Revoked', `${cause}, so access has been revoked`));

/** Keeps the response of a request that has succeeded equal to the consumer's kubeconfig. It provisions nothing. */
export async function restoreResponse(pass: Pass, location: SecretKeyRef): Promise<void> {
  const found = await during('HandleResourcesFailed', async () => {
    const consumer = await consumerOf(pass);
    const { name } = consumer.metadata;
    const [kubeconfig, slot] = await together([readKubeconfig(pass, name), readSlot(pass, location, name)]);
    const response = await responseOf(pass, kubeconfig);
    if (isClaimedBy(pass.object, consumer)) return { slot, response };
    // The Go controller's requests have no claim. They keep what they have, and are given nothing.
    if (pass.secrets.equal(slot.secret?.data?.[slot.key], response)) return undefined;
    const message = `the response cannot be restored, since ${CLAIM} of the consumer namespace does not name this namespace`;
    throw new Stop(stalled('Unclaimed', message));
  });
  if (found) await during('SecretCreationFailed', () => writeResponse(pass, found.slot, found.response));
}

async function consumerOf(pass: Pass): Promise<KubeObject> {
  const { spec, status } = pass.object;
  // Older releases of the Go controller did not record the namespace.
  const [consumer] = status?.namespace
    ? [await pass.kube.get(kinds.namespaces, status.namespace)]
    : (await candidatesFor(pass, spec.clusterIdentity.identity ?? '')).candidates;
  if (!consumer || consumer.metadata.deletionTimestamp) throw revoked('the consumer namespace is gone');
  return consumer;
}

async function readKubeconfig(pass: Pass, namespace: string) {
  const { name, key } = kubeconfigRefOf(await pass.kube.get(clusterBindings, BINDING, namespace));
  const kubeconfig = pass.secrets.usable((await pass.kube.get(kinds.secrets, name, namespace))?.data?.[key]);
  if (!kubeconfig) throw revoked("the consumer's kubeconfig Secret is gone");
  return kubeconfig;
}
