import type { Manifest, ResourceOf } from '../../../shared/index.ts';
import { withOverrides } from '../common/fields.ts';
import { DEFAULT_IMAGE, fit, labelsFor } from '../common/names.ts';
import { WORKSPACE_RULE, type provisioner } from './declaration.ts';
import type { Wanted } from './wanted.ts';

export interface PoolInputs {
  url: string;
  planeImage?: string;
  secretRef: Wanted['secretRef'];
  keyChecksum: string;
}

/** On the pods, so that a new key rolls them. */
export const KEY_CHECKSUM = 'checksum/provisioner-key';

export const poolName = (name: string): string => fit('provisioner-', name, '', 63);

/** The pod template is the Go operator's, field for field: any difference restarts every pod on takeover. */
export function manifestsFor({ metadata, spec }: ResourceOf<typeof provisioner>, inputs: PoolInputs) {
  const labels = labelsFor('coder-provisioner', metadata.name);
  const name = poolName(metadata.name);
  const account = fit('', metadata.name, '-provisioner', 63);
  const container = {
    name: 'provisioner',
    image: spec.image || inputs.planeImage || DEFAULT_IMAGE,
    command: ['coder'],
    args: ['provisioner', 'start', ...(spec.extraArgs ?? [])],
    env: withOverrides(
      [
        { name: 'CODER_URL', value: inputs.url },
        { name: 'CODER_PROVISIONER_DAEMON_KEY', valueFrom: { secretKeyRef: inputs.secretRef } },
      ],
      spec.extraEnv,
    ),
    resources: spec.resources,
  };
  return {
    serviceAccount: { metadata: { name: account, labels } },
    role: { metadata: { name, labels }, rules: [WORKSPACE_RULE] },
    roleBinding: {
      metadata: { name, labels },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name: account, namespace: metadata.namespace }],
    },
    deployment: {
      metadata: { name, labels },
      spec: {
        replicas: spec.replicas ?? 1,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels, annotations: { [KEY_CHECKSUM]: inputs.keyChecksum } },
          spec: {
            serviceAccountName: account,
            terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? 600,
            imagePullSecrets: spec.imagePullSecrets,
            containers: [container],
          },
        },
      },
    },
  } satisfies Record<string, Manifest>;
}
