import { kinds, stalled, Stop, type Context, type Text } from '../../../shared/index.ts';
import type { Spec } from '../api/node-class.ts';

const MAX_BYTES = 32_768;

/** Read again each time. What is wrong with it stalls the pass. */
export async function userDataOf(context: Context, spec: Spec): Promise<Text | undefined> {
  const userData = spec.userDataSecretRef ? await fromSecret(context, spec.userDataSecretRef) : spec.userData;
  if (userData === undefined) return undefined;
  if (context.secrets.derive('fits as user data', [userData], ({ length }) => length <= MAX_BYTES))
    return userData;
  throw new Stop(
    stalled('UserDataTooLarge', `Hetzner takes at most ${MAX_BYTES} bytes of user data; shorten it`),
  );
}

async function fromSecret(context: Context, { namespace, name, key }: Required<Spec>['userDataSecretRef']) {
  const secret = await context.kube.get(kinds.secrets, name, namespace);
  const subject = `Secret ${namespace}/${name}`;
  if (!secret) throw new Stop(stalled('UserDataSecretNotFound', `${subject} does not exist; create it`));
  const value = context.secrets.usable(secret.data?.[key]);
  if (!value) throw new Stop(stalled('UserDataKeyMissing', `${subject} has nothing under "${key}"; add it`));
  return value;
}
