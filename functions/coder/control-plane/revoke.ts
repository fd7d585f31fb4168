import * as z from 'zod';
import {
  controls,
  failed,
  HOUR,
  kinds,
  outcomeOf,
  SECOND,
  Stop,
  together,
  wait,
  type Kind,
  type LoosePassOf,
  type PassOf,
  type Resource,
} from '../../../shared/index.ts';
import { messageOf, OutboardError } from '../../../shared/util/errors.ts';
import { ABANDON, reasonToAbandon } from '../common/abandon.ts';
import { provisioners, proxies } from '../common/plane.ts';
import { tokenRefOf } from '../common/secret-refs.ts';
import { ACCESS_READY, TOKEN_ISSUED } from './access.ts';
import { ContainerView } from './container.ts';
import { accountIn, NO_DATABASE_URL, readDatabaseUrl, tokenNameOf } from './database.ts';
import type { controlPlane } from './declaration.ts';

type Pass = LoosePassOf<typeof controlPlane>;

/** After these there is no database left to ask, or no way left to find it. */
const DATABASE_GONE = [NO_DATABASE_URL, 'DatabaseNotFound', 'SecretMissing', 'ConfigMapMissing'];

/** `operatorAccess.disabled`. Until the token is revoked, the reference stays in the status as a marker. */
export async function withdrawAccess(pass: PassOf<typeof controlPlane>): Promise<void> {
  const { object, status } = pass;
  status.set({ operatorAccessReady: undefined });
  try {
    const { ref, owned, mayExist } = await findToken(pass);
    if (mayExist) {
      status.set({ operatorTokenSecretRef: ref });
      // The Secret may be the only evidence of a token, so the status is saved before the Secret is deleted.
      if (owned) await pass.saveStatus().then(() => pass.kube.delete(kinds.secrets, owned));
      await revokeToken(pass).catch(async (error: unknown) =>
        giveUp(pass, error, await reasonToAbandon(pass)),
      );
    } else await leaveAfterEarlierAccess(pass);
    if (object.metadata.annotations?.[TOKEN_ISSUED])
      await pass.annotate({ [TOKEN_ISSUED]: null }, 'forget the revoked token');
  } catch (error) {
    const message = `the operator token is not revoked yet: ${messageOf(error)}`;
    status.condition(ACCESS_READY, false, 'TokenRevocationFailed', message);
    throw new Stop(wait(SECOND, 'TokenRevocationFailed', message, 30 * SECOND));
  }
  status.set({ operatorTokenSecretRef: undefined });
  status.condition(ACCESS_READY, false, 'Disabled', 'spec.operatorAccess.disabled is set');
}

/**
 * Version 0.1 and the Go operator revoke the token but stay in every organization, and leave no record of that. So
 * the database of a control plane that may once have had access is checked now and then. A failure is only logged,
 * because the user may have closed the database to us on purpose.
 */
async function leaveAfterEarlierAccess(pass: Pass): Promise<void> {
  const { uid, generation } = pass.object.metadata;
  const checked = { name: `memberships/v1/${uid}`, schema: z.boolean(), lifetimeMs: 24 * HOUR };
  if (generation === 1 || (await pass.cache.get(checked))) return;
  await revokeToken(pass).catch((error: unknown) =>
    pass.log.info('could not check the memberships of the operator user', { error: messageOf(error) }),
  );
  await pass.cache.set(checked, true);
}

/** On deletion. The finalizer stays until the token is revoked or there is a reason to give up. */
export async function revokeOnDeletion(pass: Pass): Promise<void> {
  if (!(await findToken(pass)).mayExist) return;
  await waitForDependents(pass);
  try {
    await revokeToken(pass);
  } catch (error) {
    const { reason, message } = outcomeOf(error);
    giveUp(pass, error, DATABASE_GONE.includes(reason) ? message : await reasonToAbandon(pass));
  }
}

/**
 * Gives up on revoking the token, with a warning, if there is a reason to. Otherwise it tells the user how to give
 * up.
 */
function giveUp({ object, event }: Pass, error: unknown, why: string | undefined): void {
  const fix = `to leave the token in Coder's database, annotate this object ${ABANDON}=true`;
  if (!why) throw new Stop(failed('TokenRevocationFailed', `${messageOf(error)}; ${fix}`));
  event(
    'Warning',
    'TokenNotRevoked',
    `Token ${tokenNameOf(object.metadata)} may be left in Coder's database: ${why}`,
  );
}

async function findToken({ object, kube }: Pass) {
  const { name, namespace, annotations } = object.metadata;
  const reported = object.status?.operatorTokenSecretRef;
  const ref = reported ?? tokenRefOf(name, object.spec);
  const secret = await kube.get(kinds.secrets, ref.name, namespace);
  const owned = secret && controls(object, secret) ? secret : undefined;
  return { ref, owned, mayExist: !!(reported ?? owned ?? annotations?.[TOKEN_ISSUED]) };
}

async function revokeToken(pass: Pass): Promise<void> {
  const { spec } = pass.object;
  if (!spec) throw new OutboardError('the spec is invalid, so the database cannot be found');
  const plane = { ...pass.object, spec };
  const container = new ContainerView(pass, plane);
  const account = await accountIn(pass, plane, container, await readDatabaseUrl(pass, container));
  try {
    const { hasToken, hasNeedlessMembership } = await account.inspect();
    if (hasToken) await account.revoke();
    else if (hasNeedlessMembership) await account.leaveOrganizations();
  } catch (error) {
    // No tables, no token.
    if (outcomeOf(error).reason !== 'DatabaseNotMigrated') throw error;
  }
}

const DEPENDENTS: Kind<Resource>[] = [provisioners, proxies];
const usesToken = z.object({
  controlPlaneRef: z.object({ name: z.string() }).optional(),
  bootstrap: z.object({ credentialsSecretRef: z.object({ name: z.string() }) }).optional(),
});
const [MAY_FOLLOW_MS, MAY_CLEAN_UP_MS] = [3 * SECOND, 30 * SECOND];

/**
 * `kubectl delete -f` removes the control plane a moment before its provisioners and proxies, which need
 * the token to clean up in Coder. They get a short while for that.
 */
async function waitForDependents({ object, kube, now }: Pass): Promise<void> {
  const { name, namespace, deletionTimestamp = '' } = object.metadata;
  const waitedMs = now() - Date.parse(deletionTimestamp);
  if (waitedMs >= MAY_CLEAN_UP_MS) return;
  const lists = await together(DEPENDENTS.map((kind) => kube.listIfServed(kind, { namespace })));
  const awaited = lists
    .flatMap((list) => list ?? [])
    .find(({ metadata, spec }) => {
      const { controlPlaneRef, bootstrap } = usesToken.safeParse(spec).data ?? {};
      const uses =
        controlPlaneRef?.name === name ||
        bootstrap?.credentialsSecretRef.name === tokenRefOf(name, object.spec).name;
      return uses && (metadata.deletionTimestamp ?? waitedMs < MAY_FOLLOW_MS);
    });
  if (!awaited) return;
  const message = `${awaited.kind} ${awaited.metadata.name} may still need the operator token`;
  throw new Stop(wait(SECOND / 2, 'WaitingForDependents', message, 4 * SECOND));
}
