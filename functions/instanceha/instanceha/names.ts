import type { KubeObject } from '../../../shared/index.ts';

export const DEFAULT_METRICS_SECRET = 'cert-instanceha-metrics';
export const DEFAULT_KDUMP_PORT = 7410;
export const IMAGE_CONFIG_MAP = 'infra-instanceha-config';
export const AGENT_FILE = 'instanceha.py';
export const HMAC_SUFFIX = '-heartbeat-hmac';
export const UID_LABEL = 'instanceha.openstack.org/uid';

export const namesFor = (name: string) => ({
  serviceAccount: `instanceha-${name}`,
  role: `instanceha-${name}-role`,
  roleBinding: `instanceha-${name}-rolebinding`,
  service: `${name}-metrics`,
  script: `${name}-sh`,
  hmacSecret: name + HMAC_SUFFIX,
  topologyFinalizer: `openstack.org/instanceha-${name}`,
});

export const ownerLabels = ({ metadata }: KubeObject): Record<string, string> => ({
  [UID_LABEL]: metadata.uid,
  'instanceha.openstack.org/namespace': metadata.namespace ?? '',
  'instanceha.openstack.org/name': metadata.name,
});
