import {
  controllerOf,
  controllerReference,
  controls,
  createOrRead,
  kinds,
  MINUTE,
  sameKind,
  SECOND,
  Secret,
  Stop,
  wait,
} from '../../../shared/index.ts';
import type { SecretKeyRef } from '../apis/kinds.ts';
import type { Pass } from './declaration.ts';
import { Refusal } from './stops.ts';

/** Where a response goes, as the pass found it. */
export interface Slot extends SecretKeyRef {
  /** The namespace that the response is for. */
  consumer: string;
  secret?: kinds.SecretObject;
}

export const readSlot = async (
  { kube, object }: Pass,
  location: SecretKeyRef,
  consumer: string,
): Promise<Slot> => ({
  ...location,
  consumer,
  secret: await kube.get(kinds.secrets, location.name, object.metadata.namespace),
});

export async function responseOf(pass: Pass, kubeconfig: Secret): Promise<Secret> {
  const { responseFor } = await import('./formats.ts');
  return pass.secrets.derive('write the response', [kubeconfig], (bytes) => new Secret(responseFor(bytes)));
}

/** Stops the pass if writing the response would destroy something of the user's. */
export async function checkWritable(pass: Pass, { name, key, consumer, secret }: Slot): Promise<void> {
  if (!secret) return;
  const { object } = pass;
  const controller = controllerOf(secret);
  const ours = controls(object, secret);
  const ofPredecessor =
    controller && !ours && sameKind(controller, object) && controller.name === object.metadata.name;
  if (ofPredecessor || secret.metadata.deletionTimestamp)
    throw new Stop(
      wait(SECOND, 'SecretTerminating', `an earlier Secret ${name} has yet to be removed`, MINUTE),
    );
  if (ours) return;

  const { isResponseFor } = await import('./formats.ts');
  const value = pass.secrets.usable(secret.data?.[key]);
  const occupied =
    value &&
    !pass.secrets.derive('recognise a response', [value, consumer], (bytes) =>
      isResponseFor(bytes, consumer),
    );
  const obstacle =
    (controller && `is controlled by ${controller.kind} ${controller.name}`) ||
    (secret.type !== 'Opaque' && `is of type ${secret.type}`) ||
    (secret.immutable && 'is immutable') ||
    (occupied && `already holds something else under ${key}`);
  if (obstacle) {
    const fix = 'name another Secret or key in spec.kubeconfigSecretRef of a new request';
    throw new Refusal('SecretConflict', `Secret ${name} ${obstacle}; ${fix}`);
  }
}

/** A Secret with other keys stays the user's, so that it is not deleted with the request. */
export async function writeResponse(pass: Pass, slot: Slot, response: Secret): Promise<void> {
  const { kube, object } = pass;
  const { name, key } = slot;
  const owner = { ...controllerReference(object), blockOwnerDeletion: undefined };
  const data = { [key]: response };
  const metadata = { name, namespace: object.metadata.namespace, ownerReferences: [owner] };
  const secret = slot.secret ?? (await createOrRead(kube, kinds.secrets, { metadata, type: 'Opaque', data }));
  await checkWritable(pass, { ...slot, secret });

  const adopt = !controls(object, secret) && Object.keys(secret.data ?? {}).every((each) => each === key);
  if (!adopt && pass.secrets.equal(secret.data?.[key], response)) return;
  const others = secret.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.uid) ?? [];
  await kube.patch(kinds.secrets, secret, {
    metadata: { ownerReferences: adopt ? [...others, owner] : undefined },
    data,
  });
}
