import { kinds, stalled, Stop, together, type KubeObject, type Secret } from '../../../shared/index.ts';
import { clusterBindings, isLive, type SecretKeyRef } from '../apis/kinds.ts';
import { BINDER, BINDING, CLAIM, KUBECONFIG } from '../apis/names.ts';
import { issuedIn, kubeconfigRefOf, waitingForToken } from './consumer.ts';
import type { Pass } from './declaration.ts';
import { isDead, storeKubeconfig } from './kubeconfig.ts';
import { candidatesFor, isClaimedBy } from './namespace.ts';
import { readSlot, responseOf, writeResponse } from './response.ts';
import { during } from './stops.ts';

const revoked = (cause: string): Stop =>
  new Stop(stalled('Revoked', `${cause}, so access has been revoked; a new request gives it again`));

function unclaimed(): Stop {
  const message = `the response cannot be restored, since ${CLAIM} of the consumer namespace does not name this namespace`;
  return new Stop(stalled('Unclaimed', message));
}

/** Keeps the response of a request that has succeeded equal to the consumer's kubeconfig. It provisions nothing. */
export async function restoreResponse(pass: Pass, location: SecretKeyRef): Promise<void> {
  const namespace = pass.object.status?.namespace;
  pass.readAhead(({ kube }) =>
    together([
      kube.get(kinds.secrets, location.name, pass.object.metadata.namespace),
      kube.get(clusterBindings, BINDING, namespace),
      kube.get(kinds.secrets, BINDER, namespace),
      kube.get(kinds.secrets, KUBECONFIG.name, namespace),
    ]),
  );
  const found = await during('HandleResourcesFailed', async () => {
    const consumer = await consumerOf(pass);
    const { name } = consumer.metadata;
    const [kubeconfig, slot] = await together([
      readKubeconfig(pass, consumer),
      readSlot(pass, location, name),
    ]);
    const response = await responseOf(pass, kubeconfig);
    if (isClaimedBy(pass.object, consumer)) return { slot, response };
    // The Go controller's requests have no claim. They keep what they have, and are given nothing.
    if (pass.secrets.equal(slot.secret?.data?.[slot.key], response)) return undefined;
    throw unclaimed();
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

/** A token that is gone is not issued again, since deleting it is how an administrator revokes access. */
async function readKubeconfig(pass: Pass, consumer: KubeObject): Promise<Secret> {
  const { kube } = pass;
  const { name: namespace } = consumer.metadata;
  const [binding, tokenSecret] = await together([
    kube.get(clusterBindings, BINDING, namespace),
    kube.get(kinds.secrets, BINDER, namespace),
  ]);
  const kubeconfigRef = kubeconfigRefOf(binding);
  const secret = await kube.get(kinds.secrets, kubeconfigRef.name, namespace);
  const kubeconfig = pass.secrets.usable(secret?.data?.[kubeconfigRef.key]);
  if (!kubeconfig) throw revoked("the consumer's kubeconfig Secret is gone");
  if (!tokenSecret || !isLive(tokenSecret)) throw revoked(`the consumer's token Secret ${BINDER} is gone`);
  const issued = issuedIn(pass, tokenSecret);
  if (!issued) throw waitingForToken(namespace);

  if (!(await isDead(pass, kubeconfig, namespace, issued))) return kubeconfig;
  if (!isClaimedBy(pass.object, consumer)) throw unclaimed();
  return storeKubeconfig(pass, { namespace, kubeconfigRef }, issued);
}
