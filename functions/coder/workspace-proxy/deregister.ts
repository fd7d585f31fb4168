import { failed, kinds, Stop, together, type LoosePassOf } from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { CoderClient } from '../api/client.ts';
import { ABANDON, reasonToAbandon } from '../common/abandon.ts';
import { readEntry, valueOf } from '../common/entries.ts';
import { planes } from '../common/plane.ts';
import { entryRef } from '../common/secret-refs.ts';
import { findAddress, requireAddress } from './address.ts';
import { claimsOf, holderOf, keyOf, rivalFor, writeClaims, type Claim } from './claims.ts';
import type { workspaceProxy } from './declaration.ts';
import { deleteProxy, findProxy } from './proxy-api.ts';
import type { Registered } from './register.ts';
import { checksumOf } from './token.ts';

type Pass = LoosePassOf<typeof workspaceProxy>;

/** On deletion: every registration that was recorded, and no other. */
export async function deregisterAll(pass: Pass): Promise<void> {
  await together(claimsOf(pass.object).map((claim) => deregister(pass, claim)));
}

/** Those that a new name or address has replaced. Each stays recorded until it is gone. */
export async function deregisterSuperseded(
  pass: Pass,
  { claim, superseded, proxyID }: Registered,
): Promise<void> {
  if (superseded.length === 0) return;
  await together(superseded.map((each) => deregister(pass, each, proxyID)));
  await pass.annotate(writeClaims([claim]), 'forget the deleted registrations');
}

async function deregister(pass: Pass, claim: Claim, currentID?: string): Promise<void> {
  const abandon = (why: string): void =>
    pass.event(
      'Warning',
      'ProxyNotDeregistered',
      `Proxy ${claim.name} may be left in Coder because ${why}; delete it there`,
    );
  try {
    if (await rivalFor(pass, pass.object, claim)) return;
    const coder = await clientFor(pass, claim);
    if (!coder) return abandon(`Secret ${claim.credentials.name} now holds the token of another Coder`);
    const proxy = await findProxy(coder, claim.name);
    // Two addresses may lead to one Coder, and then the old registration is the new one.
    if (proxy && proxy.id !== currentID && !(await holderOf(pass, pass.object, proxy)))
      await deleteProxy(coder, proxy);
  } catch (error) {
    const why = (await whyCoderIsGone(pass, claim)) ?? (await reasonToAbandon(pass));
    if (why) return abandon(why);
    const fix = `to leave proxy ${claim.name} in Coder, annotate this object ${ABANDON}=true`;
    throw new Stop(failed('DeregistrationFailed', `${messageOf(error)}; ${fix}`));
  }
}

/** The spec's token is for the spec's Coder. Another Coder gets only the token that it was given before. */
async function clientFor(pass: Pass, claim: Claim): Promise<CoderClient | undefined> {
  const { object, settings } = pass;
  const { namespace = '' } = object.metadata;
  const address = requireAddress(settings, namespace, claim.coderURL);
  const bootstrap = object.spec?.bootstrap;
  const inSpec = bootstrap && entryRef(bootstrap.credentialsSecretRef, 'token');
  const sameCoder =
    bootstrap &&
    keyOf(settings, object, { ...claim, coderURL: bootstrap.coderURL }) === keyOf(settings, object, claim);
  const ref = (sameCoder && inSpec) || claim.credentials;
  const token = valueOf(await readEntry(pass, namespace, ref), 'the session token');
  const reused = !sameCoder && inSpec?.name === ref.name && inSpec.key === ref.key;
  return reused && checksumOf(pass, token) !== claim.credentials.checksum
    ? undefined
    : new CoderClient(pass, address, token);
}

async function whyCoderIsGone({ object, kube, settings }: Pass, claim: Claim): Promise<string | undefined> {
  const address = findAddress(settings, object.metadata.namespace ?? '', claim.coderURL);
  if (!('service' in address)) return undefined;
  const { namespace, service: name } = address;
  const [service, plane] = await together([
    kube.get(kinds.services, name, namespace),
    kube.get(planes, name, namespace),
  ]);
  if (plane?.metadata.deletionTimestamp) return `CoderControlPlane ${name} is being deleted`;
  const orphaned = service?.metadata.ownerReferences?.some(({ kind }) => kind === planes.kind);
  return !plane && (!service || orphaned)
    ? `the Coder behind Service ${namespace}/${name} is gone`
    : undefined;
}
