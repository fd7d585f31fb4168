import { X509Certificate } from 'node:crypto';
import { kinds, stalled, Stop, type Context, type Secret } from '../../../shared/index.ts';
import { addressOf, serviceHostOf, type Plane } from '../common/plane.ts';
import { CoderClient } from './client.ts';
import { CoderRoute } from './route.ts';

type Reachable = Pick<Plane, 'metadata' | 'spec'>;

export const CA_BUNDLE_UNAVAILABLE = 'CABundleUnavailable';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The certificates of a PEM bundle. Undefined if it has none, or has a block that is cut off or of another type. */
export function certificatesIn(bundle: string): X509Certificate[] | undefined {
  const blocks = bundle.match(CERTIFICATE) ?? [];
  if (blocks.length === 0 || blocks.length !== bundle.split('-----BEGIN ').length - 1) return undefined;
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return undefined;
  }
}

/** With `spec.tls.operatorAccess` every call is verified TLS. It never falls back to the plain port. */
export async function routeToPlane(context: Context, plane: Reachable): Promise<CoderRoute> {
  const access = plane.spec?.tls?.operatorAccess;
  const trust = access && {
    serverName: access.serverName?.trim() || serviceHostOf(plane),
    authorities: access.caBundleRef && (await readBundle(context, plane, access.caBundleRef)),
  };
  return new CoderRoute(context, { ...addressOf(plane), trust });
}

export const clientForPlane = async (context: Context, plane: Reachable, token?: Secret) =>
  new CoderClient(context, await routeToPlane(context, plane), token);

async function readBundle({ kube }: Context, { metadata }: Reachable, ref: { name: string; key: string }) {
  const [name, key] = [ref.name.trim(), ref.key.trim()];
  const configMap = await kube.get(kinds.configMaps, name, metadata.namespace);
  const bundle = Object.entries(configMap?.data ?? {}).find(([each]) => each === key)?.[1];
  const certificates = certificatesIn(bundle ?? '');
  if (certificates) return certificates.map(String);

  const unusable = bundle
    ? `must hold only whole PEM certificates under "${key}"`
    : `has nothing under "${key}"`;
  const problem = configMap ? unusable : 'does not exist';
  const field = `spec.tls.operatorAccess.caBundleRef of CoderControlPlane ${metadata.name}`;
  throw new Stop(stalled(CA_BUNDLE_UNAVAILABLE, `${field}: ConfigMap ${name} ${problem}`));
}
