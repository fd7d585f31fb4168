import { fields, type Resource } from '../../../shared/index.ts';
import { relayVariables, withOverrides, withPodAddressFirst } from '../common/fields.ts';
import { DEFAULT_IMAGE, labelsFor } from '../common/names.ts';
import { addressOf, serviceHostOf } from '../common/plane.ts';
import { mountsOf, tlsFolder, tlsSecretsOf } from './mounts.ts';
import type { Spec, Status } from './schema.ts';
import { ACCESS_URL, variablesOf } from './validate.ts';

export type ControlPlane = Resource<Spec, Status>;

const [HTTP_PORT, HTTPS_PORT] = [8080, 8443];

export const labelsOf = (name: string): Record<string, string> => labelsFor('coder-control-plane', name);

export const accountOf = (name: string, spec: Spec | undefined): string =>
  spec?.serviceAccount?.name?.trim() || name;

const hasTls = (spec: Spec): boolean => tlsSecretsOf(spec).length > 0;

export function urlOf({ metadata, spec }: ControlPlane): string {
  const host = serviceHostOf({ metadata });
  return hasTls(spec) ? `https://${host}:443` : `http://${host}:${spec.service?.port || 80}`;
}

export const serviceAccountFor = ({ metadata: { name }, spec }: ControlPlane) => ({
  metadata: {
    name: accountOf(name, spec),
    labels: { ...labelsOf(name), ...spec.serviceAccount?.labels },
    annotations: spec.serviceAccount?.annotations,
  },
});

export function serviceFor(plane: ControlPlane) {
  const { metadata, spec } = plane;
  const labels = labelsOf(metadata.name);
  const http = { name: 'http', protocol: 'TCP', port: addressOf(plane).port, targetPort: HTTP_PORT };
  const https = { name: 'https', protocol: 'TCP', port: 443, targetPort: HTTPS_PORT };
  const both = spec.service?.port === 443 ? [https, http] : [http, https];
  return {
    metadata: { name: metadata.name, labels, annotations: spec.service?.annotations },
    spec: { type: spec.service?.type || 'ClusterIP', selector: labels, ports: hasTls(spec) ? both : [http] },
  };
}

/** The pod template is the Go operator's, field for field: any difference restarts every pod on takeover. */
export function deploymentFor(plane: ControlPlane, { setAccessUrl }: { setAccessUrl: boolean }) {
  const { metadata, spec } = plane;
  const labels = labelsOf(metadata.name);
  const { volumes, volumeMounts } = mountsOf(spec);
  const container = {
    name: 'coder',
    image: spec.image || DEFAULT_IMAGE,
    args: [`--http-address=0.0.0.0:${HTTP_PORT}`, ...(spec.extraArgs ?? [])],
    env: withPodAddressFirst(withOverrides(ownVariables(plane, setAccessUrl), variablesOf(spec))),
    envFrom: spec.envFrom,
    ports: [
      { name: 'http', containerPort: HTTP_PORT, protocol: 'TCP' },
      ...(hasTls(spec) ? [{ name: 'https', containerPort: HTTPS_PORT, protocol: 'TCP' }] : []),
    ],
    volumeMounts: volumeMounts.length > 0 ? volumeMounts : undefined,
    resources: spec.resources,
    securityContext: spec.securityContext,
    readinessProbe: probeFor(spec.readinessProbe, true),
    livenessProbe: probeFor(spec.livenessProbe, false),
  };
  const pod = {
    serviceAccountName: accountOf(metadata.name, spec),
    imagePullSecrets: spec.imagePullSecrets,
    containers: [container],
    volumes: volumes.length > 0 ? volumes : undefined,
    securityContext: spec.podSecurityContext,
    nodeSelector: spec.nodeSelector,
    tolerations: spec.tolerations,
    affinity: spec.affinity,
    topologySpreadConstraints: spec.topologySpreadConstraints,
  };
  return {
    metadata: { name: metadata.name, labels },
    spec: {
      replicas: spec.replicas ?? 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
    },
  };
}

function ownVariables(plane: ControlPlane, setAccessUrl: boolean): fields.EnvVar[] {
  const files = (name: string): string =>
    tlsSecretsOf(plane.spec)
      .map((secret) => `${tlsFolder(secret)}/${name}`)
      .join(',');
  const tls = [
    { name: 'CODER_TLS_ENABLE', value: 'true' },
    { name: 'CODER_TLS_ADDRESS', value: `0.0.0.0:${HTTPS_PORT}` },
    { name: 'CODER_TLS_CERT_FILE', value: files('tls.crt') },
    { name: 'CODER_TLS_KEY_FILE', value: files('tls.key') },
  ];
  return [
    ...relayVariables(HTTP_PORT),
    // The origin leaves out the scheme's own port.
    ...(setAccessUrl ? [{ name: ACCESS_URL, value: new URL(urlOf(plane)).origin }] : []),
    ...(hasTls(plane.spec) ? tls : []),
  ];
}

function probeFor(given: Spec['readinessProbe'], onByDefault: boolean) {
  const { enabled = onByDefault, ...timing } = given ?? {};
  const defaults = { periodSeconds: 10, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3 };
  const httpGet = { path: '/healthz', port: 'http', scheme: 'HTTP' };
  return enabled ? { httpGet, ...defaults, ...timing } : undefined;
}
