import { secrets } from '../../../shared/kube/kinds.ts';
import { stalled } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import type { Text } from '../../../shared/secret.ts';
import type { Spec } from './schema.ts';

const MOST_BYTES = 32_768;

/** Read afresh each time. What is wrong with it stalls the pass. */
export async function userDataOf(context: Context, spec: Spec): Promise<Text | undefined> {
  const userData = spec.userDataSecretRef ? await fromSecret(context, spec.userDataSecretRef) : spec.userData;
  if (userData === undefined) return undefined;
  if (context.secrets.derive('fits as user data', [userData], ({ length }) => length <= MOST_BYTES))
    return userData;
  throw new Stop(
    stalled('UserDataTooLarge', `Hetzner takes at most ${MOST_BYTES} bytes of user data; shorten it`),
  );
}

async function fromSecret(context: Context, { namespace, name, key }: Required<Spec>['userDataSecretRef']) {
  const secret = await context.kube.get(secrets, name, namespace);
  const subject = `Secret ${namespace}/${name}`;
  if (!secret) throw new Stop(stalled('UserDataSecretNotFound', `${subject} does not exist; create it`));
  const value = context.secrets.usable(secret.data?.[key]);
  if (!value) throw new Stop(stalled('UserDataKeyMissing', `${subject} has nothing under "${key}"; add it`));
  return value;
}
