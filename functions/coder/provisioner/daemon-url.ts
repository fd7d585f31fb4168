import * as z from 'zod';
import { failed, kinds, Stop, together, type Context, type Text } from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import type { CoderClient } from '../api/client.ts';
import { certificatesIn } from '../api/plane-client.ts';
import { addressOf, serviceHostOf, type Plane } from '../common/plane.ts';
import { variableIn, type Template } from '../common/workload.ts';

type Volume = NonNullable<NonNullable<Template['spec']>['volumes']>[number];

export const CODER_URL = 'CODER_URL';

/** Go trusts every file in that folder, beside the image's own authorities. */
export const AUTHORITY_MOUNT = {
  name: 'coder-ca',
  mountPath: '/etc/ssl/certs/coder-ca.crt',
  subPath: 'ca.crt',
  readOnly: true,
};

/** What the certificates that a control plane serves mean for its daemons. */
export interface ServedTls {
  /** Set if the certificates settle which URL to dial. */
  url?: Text;
  /** Holds a private authority's certificate and nothing else. */
  authority?: Volume;
}

// Go does not look at the subject's common name.
const covers = (pem: string, host: string): boolean =>
  !!certificatesIn(pem)?.[0]?.checkHost(host, { subject: 'never' });

/** Undefined for a control plane without TLS, which costs no call. `running` is the daemons' present template. */
export async function readServedTls(
  { kube, secrets }: Context,
  plane: Plane,
  running: Template | undefined,
): Promise<ServedTls | undefined> {
  const { secretNames = [], operatorAccess } = plane.spec?.tls ?? {};
  if (secretNames.length === 0) return undefined;
  const { name, subPath: path } = AUTHORITY_MOUNT;
  const found = await together(
    secretNames.map((each) => kube.get(kinds.secrets, each.trim(), plane.metadata.namespace)),
  );
  // People delete the Secret to have it issued again. That must not restart the daemons.
  if (running && found.includes(undefined)) {
    const authority = running.spec?.volumes?.find((each) => each.name === name);
    return { url: variableIn(running, CODER_URL)?.value, authority };
  }

  const covering = found.find((secret) => {
    const pem = secret?.data?.['tls.crt'];
    return (
      pem &&
      secrets.derive('names in a certificate', [pem], (bytes) =>
        covers(bytes.toString(), serviceHostOf(plane)),
      )
    );
  });
  const bundle = operatorAccess?.caBundleRef;
  // cert-manager puts a private issuer's certificate beside the one that it issued.
  const issued = (covering ? [covering] : found).find((secret) => secrets.usable(secret?.data?.['ca.crt']));
  return {
    url: covering && plane.status?.url,
    authority: bundle
      ? { name, configMap: { name: bundle.name.trim(), items: [{ key: bundle.key.trim(), path }] } }
      : issued && { name, secret: { secretName: issued.metadata.name, items: [{ key: 'ca.crt', path }] } },
  };
}

/** Where the daemons dial a Coder that serves TLS, unless it redirects. */
export async function urlWithTls(plane: Plane, tls: ServedTls, coder: CoderClient): Promise<Text> {
  if (tls.url) return tls.url;
  const host = serviceHostOf(plane);
  const access = await accessUrlOf(coder);
  if (access.protocol === 'https:' && access.hostname !== host) return access.origin;

  const operatorAccess = plane.spec?.tls?.operatorAccess;
  // Someone who has turned off plain calls for the operator does not want them for the daemons either.
  if (operatorAccess) return `https://${operatorAccess.serverName?.trim() || host}`;
  return `http://${host}:${addressOf(plane).port}`;
}

/** Coder is asked, because the URL can be set by a variable, a flag or a file. */
async function accessUrlOf(coder: CoderClient): Promise<URL> {
  const request = { path: ['buildinfo'], words: "read Coder's access URL" };
  try {
    const info = await coder.request(
      { method: 'GET', ...request },
      200,
      z.object({ dashboard_url: z.url() }),
    );
    return new URL(info.dashboard_url);
  } catch (error) {
    throw new Stop(failed('CoderUnavailable', messageOf(error)));
  }
}
