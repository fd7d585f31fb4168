import {
  controls,
  kinds,
  MINUTE,
  SECOND,
  stalled,
  Stop,
  wait,
  type KubeObject,
  type PassOf,
  type Secret,
} from '../../../shared/index.ts';
import { messageOf, OutboardError } from '../../../shared/util/errors.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { CoderClient, coderSaid } from '../api/client.ts';
import { readEntry, refuseUnwritable, valueOf, writeEntry, type Entry } from '../common/entries.ts';
import { claimEntry } from '../common/entry-claims.ts';
import { entryRef } from '../common/secret-refs.ts';
import { requireAddress } from './address.ts';
import { claimsOf, holderOf, keyOf, rivalFor, writeClaims, type Claim } from './claims.ts';
import type { workspaceProxy } from './declaration.ts';
import { labelsOf } from './manifests.ts';
import { createProxy, findProxy, updateProxy, type Registration } from './proxy-api.ts';
import type { Bootstrap } from './schema.ts';
import { checksumOf, describeToken, isFor, isLive, ORIGIN, type Origin, type StoredToken } from './token.ts';
import { proxyNameOf } from './wanted.ts';

type Pass = PassOf<typeof workspaceProxy>;

export interface Registered {
  proxyID: string;
  token: StoredToken;
  claim: Claim;
  /** Earlier registrations, which are still to be deleted. */
  superseded: Claim[];
  /** The access URL, if Coder answers at no other. */
  requiredURL?: string;
}

/** Makes Coder's record and the token in the Secret agree with the spec. */
export async function register(
  pass: Pass,
  bootstrap: Bootstrap,
  stored: Entry,
  destination: string,
): Promise<Registered> {
  const { object, settings } = pass;
  const { namespace = '' } = object.metadata;
  const name = proxyNameOf(object.metadata.name, bootstrap);
  if (name.toLowerCase() === 'primary')
    throw new Stop(
      stalled(
        'InvalidSpec',
        'spec.bootstrap.proxyName: Coder keeps the name primary for itself; choose another',
      ),
    );
  const address = requireAddress(settings, namespace, bootstrap.coderURL);
  const ref = entryRef(bootstrap.credentialsSecretRef, 'token');
  const session = valueOf(await readEntry(pass, namespace, ref), 'spec.bootstrap.credentialsSecretRef');

  const place = { coderURL: bootstrap.coderURL, name: name.toLowerCase() };
  const claims = claimsOf(object);
  const recorded = claims.find((each) => keyOf(settings, object, each) === keyOf(settings, object, place));
  const superseded = claims.filter((each) => each !== recorded);
  const claim = { ...recorded, ...place, credentials: { ...ref, checksum: checksumOf(pass, session) } };
  refuseRival(pass, claim, await rivalFor(pass, object, claim));

  const coder = new CoderClient(pass, address, session);
  const proxy = await findProxy(coder, name).catch(explain);
  const { requiredURL } = coder.route;
  const token = describeToken(pass, stored);
  if (
    token &&
    proxy &&
    isLive(token, proxy, recorded, claims) &&
    (token.origin || isFor(pass, stored, proxy))
  ) {
    if (!sameJson(claim, recorded))
      await pass.annotate(writeClaims([...superseded, claim]), `record proxy ${name}`);
    if (!token.origin) await adopt(pass, stored, { version: 1, proxyID: proxy.id, checksum: token.checksum });
    if (looksDiffer(proxy, bootstrap)) await updateProxy(coder, proxy, bootstrap, false).catch(explain);
    return { proxyID: proxy.id, token, claim, superseded, requiredURL };
  }

  if (proxy) refuseRival(pass, claim, await holderOf(pass, object, proxy));
  pass.status.set({ registered: undefined });
  refuseUnwritable(pass, stored);
  // This write always changes the object, so that only one of two overlapping passes succeeds.
  const issuing = { ...claim, issuedAt: Math.max(pass.now(), (recorded?.issuedAt ?? 0) + 1) };
  await pass.annotate(writeClaims([...superseded, issuing]), `record that proxy ${name} is getting a token`);
  const issued = await (
    proxy ? updateProxy(coder, proxy, bootstrap, true) : createProxy(coder, name, bootstrap)
  ).catch(explain);
  const value = pass.secrets.usable(issued.proxy_token);
  if (!value) throw new OutboardError(`Coder sent no token for proxy ${name}`);

  const checksum = checksumOf(pass, value);
  const origin: Origin = { version: 1, proxyID: issued.proxy.id, checksum, issuedAt: issuing.issuedAt };
  await store(pass, stored, value, origin, destination);
  pass.event(
    'Normal',
    'ProxyTokenIssued',
    `Wrote a new token for proxy ${name} to Secret ${stored.ref.name}`,
  );
  return { proxyID: origin.proxyID, token: { checksum, origin }, claim: issuing, superseded, requiredURL };
}

/**
 * If another pass wrote the Secret meanwhile, our call may have revoked its token. So ours is written anyway. Its
 * origin then differs from the claim, and the next pass issues a new token.
 */
async function store(
  pass: Pass,
  stored: Entry,
  value: Secret,
  origin: Origin,
  destination: string,
): Promise<void> {
  const { name, namespace } = pass.object.metadata;
  const metadata = { labels: labelsOf(name), annotations: { [ORIGIN]: JSON.stringify(origin) }, destination };
  try {
    await writeEntry(pass, stored, value, metadata);
  } catch (error) {
    const fresh = await claimEntry(pass, await readEntry(pass, namespace, stored.ref), destination);
    refuseUnwritable(pass, fresh);
    await writeEntry(pass, fresh, value, metadata);
    throw error;
  }
}

function refuseRival(pass: Pass, claim: Claim, other: KubeObject | undefined): void {
  if (!other) return;
  const rival = other.metadata;
  pass.status.set({ registered: undefined });
  const message = `proxy ${claim.name} belongs to CoderWorkspaceProxy ${rival.namespace}/${rival.name}; set another spec.bootstrap.proxyName`;
  throw new Stop(wait(2 * SECOND, 'ProxyNameConflict', message, 10 * MINUTE));
}

/**
 * Records which registration the token is for, so that a later change to either is noticed. Only our own Secret is
 * annotated.
 */
async function adopt({ object, kube }: Pass, { secret }: Entry, origin: Origin): Promise<void> {
  if (!secret || !controls(object, secret)) return;
  await kube.patch(kinds.secrets, secret, {
    metadata: { annotations: { [ORIGIN]: JSON.stringify(origin) } },
  });
}

const looksDiffer = (proxy: Registration, { displayName, icon }: Bootstrap): boolean =>
  (!!displayName && displayName !== proxy.display_name) || (!!icon && icon !== proxy.icon_url);

/** Most of these errors end by themselves while an installation starts, so we retry soon and then slow down. */
function explain(error: unknown): never {
  if (error instanceof Stop) throw error;
  const message = messageOf(error);
  if (coderSaid(error, 400)) throw new Stop(stalled('ProxyRefused', message));
  if (coderSaid(error, 404) && error.noRoute)
    throw new Stop(stalled('NotSupported', 'this build of Coder has no workspace proxies'));
  if (coderSaid(error, 403) && /Premium feature/.test(message))
    throw new Stop(
      wait(
        SECOND,
        'NotEntitled',
        'Coder is not licensed for workspace proxies; add a licence that covers them',
        5 * MINUTE,
      ),
    );
  if (coderSaid(error, 401, 403)) throw new Stop(wait(2 * SECOND, 'Forbidden', message, 5 * MINUTE));
  throw new Stop(
    wait(SECOND / 2, coderSaid(error, 429) ? 'RateLimited' : 'CoderUnavailable', message, 2 * MINUTE),
  );
}
