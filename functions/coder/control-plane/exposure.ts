import { hasStatus, kinds, together, type PassOf } from '../../../shared/index.ts';
import { addressOf } from '../common/plane.ts';
import { httpRoutes, type controlPlane } from './declaration.ts';
import { labelsOf, type ControlPlane } from './manifests.ts';

type Pass = PassOf<typeof controlPlane>;

export const EXPOSURE_READY = 'ExposureReady';

const tidy = (text: string | undefined): string | undefined => text?.trim() || undefined;

/** The new Ingress or HTTPRoute is created before the old one is deleted. */
export async function settleExposure({ object, children, status }: Pass): Promise<void> {
  const [ingress, route] = [ingressFor(object), httpRouteFor(object)];
  const routed = await status.step(EXPOSURE_READY, { ok: 'Applied', failed: 'ChildNotWritten' }, async () => {
    if (ingress) await children.apply(kinds.ingresses, ingress);
    try {
      if (route) await children.apply(httpRoutes, route);
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      throw error;
    }
    await together([
      ingress ? undefined : children.remove(kinds.ingresses, object.metadata.name),
      route ? undefined : children.remove(httpRoutes, object.metadata.name),
    ]);
    return true;
  });
  if (!ingress && !route) status.drop(EXPOSURE_READY);
  if (routed) return;
  const message = 'spec.expose.gateway: the cluster has no HTTPRoute CRD; install the Gateway API';
  status.condition(EXPOSURE_READY, false, 'GatewayAPIMissing', message);
}

export function ingressFor(plane: ControlPlane) {
  const given = plane.spec.expose?.ingress;
  if (!given) return undefined;
  const { name } = plane.metadata;
  const backend = { service: { name, port: { number: addressOf(plane).port } } };
  const hosts = [
    { host: tidy(given.host), secretName: tidy(given.tls?.secretName) },
    { host: tidy(given.wildcardHost), secretName: tidy(given.tls?.wildcardSecretName) },
  ].filter(({ host }) => host);
  const tls = hosts.flatMap(({ host, secretName }) => (secretName ? [{ secretName, hosts: [host] }] : []));
  return {
    metadata: { name, labels: labelsOf(name), annotations: given.annotations },
    spec: {
      ingressClassName: tidy(given.className),
      rules: hosts.map(({ host }) => ({
        host,
        http: { paths: [{ path: '/', pathType: 'Prefix', backend }] },
      })),
      tls: tls.length > 0 ? tls : undefined,
    },
  };
}

export function httpRouteFor(plane: ControlPlane) {
  const given = plane.spec.expose?.gateway;
  if (!given) return undefined;
  const { name } = plane.metadata;
  return {
    metadata: { name, labels: labelsOf(name) },
    spec: {
      parentRefs: given.parentRefs.map((each) => ({
        name: tidy(each.name),
        namespace: tidy(each.namespace),
        sectionName: tidy(each.sectionName),
      })),
      hostnames: [tidy(given.host), tidy(given.wildcardHost)].filter(Boolean),
      rules: [
        {
          matches: [{ path: { type: 'PathPrefix', value: '/' } }],
          backendRefs: [{ group: '', kind: 'Service', name, port: addressOf(plane).port }],
        },
      ],
    },
  };
}
