import { randomBytes } from 'node:crypto';
import {
  controllerReference,
  createOrRead,
  done,
  kinds,
  SECOND,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import type { JsonObject } from '../../../shared/util/json.ts';
import { nodeSets } from './companions.ts';
import { dataPlaneHash } from './data-plane-hash.ts';
import type { Pass } from './declaration.ts';
import { namesFor, ownerLabels } from './names.ts';

/** On the InstanceHa: any value asks for a new key. */
export const ROTATE = 'instanceha.openstack.org/rotate-hmac-key';
/**
 * On the Secret, in the same write as the new key. It says that the rotation request on the InstanceHa has been
 * served.
 */
const ROTATED = 'outboard.dev/rotated';

const KEY = 'hmac-key';
const PREVIOUS = 'hmac-key-previous';
const BACKUP_LABELS = {
  'backup.openstack.org/category': 'controlplane',
  'backup.openstack.org/restore': 'true',
  'backup.openstack.org/restore-order': '10',
};

export interface Keys {
  secret: kinds.SecretObject;
  /** The outcome that the keys contribute. The pass continues in any case. */
  outcome: Outcome;
}

const newKey = (pass: Pass) => pass.secrets.generate('heartbeat key', () => randomBytes(32).toString('hex'));
const holds = (pass: Pass, secret: kinds.SecretObject, key: string): boolean =>
  !!pass.secrets.usable(secret.data?.[key]);

/** Conditional on the copy that the decision was made from. */
const update = (pass: Pass, secret: kinds.SecretObject, patch: JsonObject, action: string) =>
  pass.kube.patch(kinds.secrets, secret, patch, { words: `${action} in Secret ${secret.metadata.name}` });

export async function settleKeys(pass: Pass, found: kinds.SecretObject | undefined): Promise<Keys> {
  let secret = found ?? (await createSecret(pass));
  pass.children.refuseIfForeign(secret);
  pass.status.set({ heartbeatHMACSecret: secret.metadata.name });

  // This comes first, because the Go operator marks a served request by a resource version, which any write would
  // replace.
  const request = pass.object.metadata.annotations?.[ROTATE];
  const served = !!secret.metadata.annotations?.[ROTATED] || request === secret.metadata.resourceVersion;
  if (served) secret = await closeRequest(pass, secret);

  secret = await pass.children.adopt(kinds.secrets, secret, ownerLabels(pass.object), BACKUP_LABELS);

  // Without a key the agent accepts unsigned heartbeats.
  if (!holds(pass, secret, KEY)) {
    const data = { [KEY]: newKey(pass), [PREVIOUS]: secret.data?.[PREVIOUS] ?? '' };
    secret = await update(pass, secret, { data }, 'generate the missing heartbeat key');
  }

  const keys = await retirePrevious(pass, secret);
  // Rotating now would throw away the key that the hosts are using, so the request stays pending.
  if (!request || served || holds(pass, keys.secret, PREVIOUS)) return keys;
  return retirePrevious(pass, await closeRequest(pass, await rotate(pass, keys.secret, request)));
}

function createSecret(pass: Pass): Promise<kinds.SecretObject> {
  const { object } = pass;
  return createOrRead(pass.kube, kinds.secrets, {
    metadata: {
      name: namesFor(object.metadata.name).hmacSecret,
      namespace: object.metadata.namespace,
      labels: { ...ownerLabels(object), ...BACKUP_LABELS },
      ownerReferences: [controllerReference(object)],
    },
    type: 'Opaque',
    data: { [KEY]: newKey(pass), [PREVIOUS]: '' },
  });
}

async function rotate(pass: Pass, secret: kinds.SecretObject, request: string): Promise<kinds.SecretObject> {
  // It changes nothing, but fails if an overlapping pass has served the request since we read it.
  await pass.annotate({ [ROTATE]: request }, 'confirm that the rotation is still asked for');
  const patch = {
    metadata: { annotations: { [ROTATED]: JSON.stringify({ version: 1 }) } },
    data: { [KEY]: newKey(pass), [PREVIOUS]: secret.data?.[KEY] },
  };
  const rotated = await update(pass, secret, patch, 'rotate the heartbeat key');
  pass.event('Normal', 'HMACKeyRotated', `Secret ${secret.metadata.name} has a new heartbeat key`);
  return rotated;
}

/**
 * The mark may be removed only after the request is. The first write proves that, even if our copy shows no
 * request.
 */
async function closeRequest(pass: Pass, secret: kinds.SecretObject): Promise<kinds.SecretObject> {
  await pass.annotate({ [ROTATE]: null }, 'remove the served rotation request');
  if (!secret.metadata.annotations?.[ROTATED]) return secret;
  return update(pass, secret, { metadata: { annotations: { [ROTATED]: null } } }, 'clear the rotation mark');
}

/** Empties the previous key once every NodeSet that uses the Secret has been deployed with its present content. */
async function retirePrevious(pass: Pass, secret: kinds.SecretObject): Promise<Keys> {
  if (!holds(pass, secret, PREVIOUS)) {
    pass.status.set({ hmacKeyRotationSynced: undefined });
    return { secret, outcome: done };
  }
  let deployed: string[];
  try {
    deployed = await deployedHashes(pass, secret);
  } catch (error) {
    const message = `keeping the previous heartbeat key: ${messageOf(error)}`;
    return { secret, outcome: wait(30 * SECOND, 'NodeSetsUnreadable', message) };
  }
  const present = dataPlaneHash(pass.secrets, secret);
  if (deployed.some((hash) => hash !== present)) {
    pass.status.set({ hmacKeyRotationSynced: 'WaitingForDeployment' });
    return { secret, outcome: done };
  }
  const retired = await update(
    pass,
    secret,
    { data: { [PREVIOUS]: '' } },
    'retire the previous heartbeat key',
  );
  pass.status.set({ hmacKeyRotationSynced: undefined });
  return { secret: retired, outcome: done };
}

async function deployedHashes(
  { kube }: Pass,
  { metadata: { name, namespace } }: kinds.SecretObject,
): Promise<string[]> {
  const listed = await kube.listIfServed(nodeSets, {
    namespace,
    // A NodeSet's spec is large, and its Ansible variables may hold passwords.
    keep: ({ metadata, status }) => ({
      metadata: { name: metadata.name },
      hash: status?.secretHashes?.[name],
    }),
  });
  return (listed ?? []).flatMap(({ hash }) => hash ?? []);
}
