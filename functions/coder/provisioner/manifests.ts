import type { Manifest, ResourceOf, Text } from '../../../shared/index.ts';
import { withOverrides } from '../common/fields.ts';
import { DEFAULT_IMAGE, fit, labelsFor } from '../common/names.ts';
import type { Template } from '../common/workload.ts';
import { AUTHORITY_MOUNT, CODER_URL, type ServedTls } from './daemon-url.ts';
import { WORKSPACE_RULE, type provisioner } from './declaration.ts';
import type { Wanted } from './wanted.ts';

export interface PoolInputs {
  url: Text;
  authority?: ServedTls['authority'];
  planeImage?: string;
  secretRef: Wanted['secretRef'];
  keyChecksum: string;
}

/** On the pods, so that a new key rolls them. */
export const KEY_CHECKSUM = 'checksum/provisioner-key';

/** Revision 2 dials a URL that works with TLS and with redirects, and trusts the control plane's authority. */
export const TEMPLATE = {
  revision: 2,
  inputs: ({ metadata, spec }: Template) => [
    metadata?.annotations?.[KEY_CHECKSUM],
    spec?.containers[0]?.image,
  ],
};

export const poolName = (name: string): string => fit('provisioner-', name, '', 63);

export function permissionsFor(metadata: { name: string; namespace?: string }) {
  const labels = labelsFor('coder-provisioner', metadata.name);
  const name = poolName(metadata.name);
  const account = fit('', metadata.name, '-provisioner', 63);
  return {
    serviceAccount: { metadata: { name: account, labels } },
    role: { metadata: { name, labels }, rules: [WORKSPACE_RULE] },
    roleBinding: {
      metadata: { name, labels },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace: metadata.namespace }],
    },
  } satisfies Record<string, Manifest>;
}

/** Without TLS or a redirect, the pod template is the Go operator's, field for field. */
export function manifestsFor({ metadata, spec }: ResourceOf<typeof provisioner>, inputs: PoolInputs) {
  const labels = labelsFor('coder-provisioner', metadata.name);
  const name = poolName(metadata.name);
  const permissions = permissionsFor(metadata);
  const container = {
    name: 'provisioner',
    image: spec.image || inputs.planeImage || DEFAULT_IMAGE,
    command: ['coder'],
    args: ['provisioner', 'start', ...(spec.extraArgs ?? [])],
    env: withOverrides(
      [
        { name: CODER_URL, value: inputs.url },
        { name: 'CODER_PROVISIONER_DAEMON_KEY', valueFrom: { secretKeyRef: inputs.secretRef } },
      ],
      spec.extraEnv,
    ),
    resources: spec.resources,
    volumeMounts: inputs.authority && [AUTHORITY_MOUNT],
  };
  return {
    ...permissions,
    deployment: {
      metadata: { name, labels },
      spec: {
        replicas: spec.replicas ?? 1,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels, annotations: { [KEY_CHECKSUM]: inputs.keyChecksum } },
          spec: {
            serviceAccountName: permissions.serviceAccount.metadata.name,
            terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? 600,
            imagePullSecrets: spec.imagePullSecrets,
            containers: [container],
            volumes: inputs.authority && [inputs.authority],
          },
        },
      },
    },
  } satisfies Record<string, Manifest>;
}
