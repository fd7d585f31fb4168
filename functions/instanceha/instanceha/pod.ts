import type { JsonObject } from '../../../shared/util/json.ts';
import { NETWORKS, type Topology } from './companions.ts';
import type { InstanceHa } from './declaration.ts';
import { AGENT_FILE, DEFAULT_KDUMP_PORT, namesFor } from './names.ts';

export const METRICS_PORT = 8080;
/** Raise it with any change to the template, so that running agents keep the one that they have. */
export const TEMPLATE_REVISION = 2;
const AGENT_UID = 42_401;
const AGENT_FOLDER = '/var/lib/instanceha';
const OPENSTACK_FOLDER = '/home/cloud-admin/.config/openstack';
const HMAC_FOLDER = '/secrets/heartbeat-hmac';
const METRICS_CERT = '/etc/pki/tls/certs/metrics.crt';
const METRICS_KEY = '/etc/pki/tls/private/metrics.key';

export interface PodInputs {
  image: string;
  configHash: string;
  networks: string;
  /** Unset where metrics are plain HTTP. */
  metricsSecret?: string;
  topology?: Topology;
  /** Whether the pod must name its user and group, because the cluster assigns none. */
  fixedUser?: boolean;
}

interface Volume {
  name: string;
  source: JsonObject;
  mounts: JsonObject[];
}

const fromSecret = (secretName: string, defaultMode = 0o440) => ({ secret: { secretName, defaultMode } });
const fromConfigMap = (name: string, defaultMode?: number) => ({ configMap: { name, defaultMode } });
const folder = (mountPath: string) => ({ mountPath, readOnly: true });
const file = (mountPath: string, subPath = mountPath.split('/').at(-1)) => ({
  ...folder(mountPath),
  subPath,
});
const volume = (name: string, source: JsonObject, ...mounts: JsonObject[]): Volume => ({
  name,
  source,
  mounts,
});

const API_ACCESS = {
  projected: {
    defaultMode: 0o444,
    sources: [
      { serviceAccountToken: { path: 'token', expirationSeconds: 3600 } },
      { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
      {
        downwardAPI: {
          items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }],
        },
      },
    ],
  },
};

function volumesFor({ metadata, spec }: InstanceHa, { metricsSecret }: PodInputs): Volume[] {
  const names = namesFor(metadata.name);
  const credential = spec.auth?.applicationCredentialSecret;
  const caBundle = spec.caBundleSecretName;
  return [
    volume(
      'openstack-config',
      fromConfigMap(spec.openStackConfigMap),
      file(`${OPENSTACK_FOLDER}/clouds.yaml`),
    ),
    volume(
      'openstack-config-secret',
      fromSecret(spec.openStackConfigSecret),
      file(`${OPENSTACK_FOLDER}/secure.yaml`),
    ),
    volume('fencing-secret', fromSecret(spec.fencingSecret), file('/secrets/fencing.yaml')),
    volume('instanceha-script', fromConfigMap(names.script, 0o644), file(`${AGENT_FOLDER}/${AGENT_FILE}`)),
    volume('instanceha-config', fromConfigMap(spec.instanceHaConfigMap), file(`${AGENT_FOLDER}/config.yaml`)),
    volume('tmp', { emptyDir: {} }, { mountPath: '/tmp' }),
    credential && volume('ac-credentials', fromSecret(credential), folder('/secrets/ac-credentials')),
    volume('heartbeat-hmac', fromSecret(names.hmacSecret), folder(HMAC_FOLDER)),
    caBundle &&
      volume(
        'combined-ca-bundle',
        fromSecret(caBundle, 0o444),
        file('/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem'),
      ),
    metricsSecret &&
      volume(
        'metrics-certs-tls-certs',
        fromSecret(metricsSecret, 0o400),
        file(METRICS_CERT, 'tls.crt'),
        file(METRICS_KEY, 'tls.key'),
      ),
    volume('kube-api-access', API_ACCESS, folder('/var/run/secrets/kubernetes.io/serviceaccount')),
  ].filter((each) => typeof each === 'object');
}

function environmentFor({ metadata, spec }: InstanceHa, { configHash, metricsSecret }: PodInputs) {
  const values = {
    CONFIG_HASH: configHash,
    HEARTBEAT_PORT: String(spec.instanceHaHeartbeatPort),
    HEARTBEAT_HMAC_KEY_PATH: `${HMAC_FOLDER}/hmac-key`,
    HEARTBEAT_HMAC_KEY_PREVIOUS_PATH: `${HMAC_FOLDER}/hmac-key-previous`,
    INSTANCEHA_CR_NAME: metadata.name,
    INSTANCEHA_DISABLED: spec.disabled,
    OS_CLOUD: spec.openStackCloud,
    ...(spec.instanceHaKdumpPort !== DEFAULT_KDUMP_PORT && { UDP_PORT: String(spec.instanceHaKdumpPort) }),
    ...(spec.auth?.applicationCredentialSecret && { AC_ENABLED: 'True' }),
    ...(metricsSecret && {
      METRICS_TLS_CERT: METRICS_CERT,
      METRICS_TLS_KEY: METRICS_KEY,
      METRICS_TLS_MIN_VERSION: spec.metricsTLS.minTLSVersion,
      METRICS_TLS_CIPHERS: spec.metricsTLS.cipherSuites,
    }),
  };
  const fromPod = (name: string, fieldPath: string) => ({
    name,
    valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
  });
  return [
    ...Object.entries(values).map(([name, value]) => ({ name, value })),
    fromPod('POD_NAME', 'metadata.name'),
    fromPod('POD_NAMESPACE', 'metadata.namespace'),
  ].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The Go operator's template, apart from `UDP_PORT` and a fixed user. It meets the `restricted` Pod Security level. */
export function podTemplateFor(object: InstanceHa, inputs: PodInputs) {
  const { metadata, spec } = object;
  const labels = { service: metadata.name };
  const volumes = volumesFor(object, inputs);
  const restricted = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  const id = inputs.fixedUser ? AGENT_UID : undefined;
  const probe = (path: string, initialDelaySeconds: number, periodSeconds: number) => ({
    httpGet: { path, port: METRICS_PORT, scheme: inputs.metricsSecret ? 'HTTPS' : 'HTTP' },
    initialDelaySeconds,
    periodSeconds,
    timeoutSeconds: periodSeconds,
  });
  const container = {
    name: 'instanceha',
    image: inputs.image,
    imagePullPolicy: 'IfNotPresent',
    command: ['/usr/bin/python3', '-u', `${AGENT_FOLDER}/${AGENT_FILE}`],
    env: environmentFor(object, inputs),
    ports: [
      { name: 'metrics', containerPort: METRICS_PORT, protocol: 'TCP' },
      { name: 'kdump', containerPort: spec.instanceHaKdumpPort, protocol: 'UDP' },
      { name: 'heartbeat', containerPort: spec.instanceHaHeartbeatPort, protocol: 'UDP' },
    ],
    livenessProbe: probe('/', 10, 30),
    readinessProbe: probe('/healthz', 5, 10),
    securityContext: {
      ...restricted,
      runAsUser: id,
      runAsGroup: id,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
    },
    volumeMounts: volumes.flatMap(({ name, mounts }) => mounts.map((mount) => ({ name, ...mount }))),
  };
  return {
    metadata: { labels, annotations: { [NETWORKS]: inputs.networks } },
    spec: {
      serviceAccountName: namesFor(metadata.name).serviceAccount,
      automountServiceAccountToken: false,
      securityContext: { ...restricted, fsGroup: id },
      terminationGracePeriodSeconds: 45,
      nodeSelector: spec.nodeSelector,
      affinity: inputs.topology?.spec?.affinity,
      topologySpreadConstraints: inputs.topology?.spec?.topologySpreadConstraints?.map((constraint) => ({
        labelSelector: { matchLabels: labels },
        ...constraint,
      })),
      containers: [container],
      volumes: volumes.map(({ name, source }) => ({ name, ...source })),
    },
  };
}
