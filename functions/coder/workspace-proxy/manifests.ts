import { relayVariables, withOverrides, withPodAddressFirst } from '../common/fields.ts';
import { DEFAULT_IMAGE, labelsFor } from '../common/names.ts';
import type { EntryRef } from '../common/secret-refs.ts';
import { variableIn, type Deployment, type Template } from '../common/workload.ts';
import type { StoredToken } from './token.ts';
import { workloadNameOf, type Proxy } from './wanted.ts';

const PORT = 3001;
const PRIMARY_URL = 'CODER_PRIMARY_ACCESS_URL';
const CHECKSUM = 'checksum/proxy-token';

export interface PodInputs {
  primaryURL: string;
  tokenRef: EntryRef;
  /** Unset in direct mode, where the user manages the token. */
  token?: StoredToken;
  /** Coder has not confirmed the token, so running pods keep their URL: the token may be for the old one. */
  provisional?: boolean;
}

export const labelsOf = (name: string): Record<string, string> => labelsFor('coder-workspace-proxy', name);

/** Revision 2 has the relay URL, and dials the access URL of a Coder that redirects. */
export const TEMPLATE = {
  revision: 2,
  inputs: ({ metadata, spec }: Template) => [metadata?.annotations?.[CHECKSUM], spec?.containers[0]?.command],
};

/**
 * The Go operator's pod template, with a relay URL, a command and a checksum added. Inherited pods are not restarted
 * for the last two: they get the command once they stop working or change image, and the checksum with a new token.
 */
export function deploymentFor({ metadata, spec }: Proxy, inputs: PodInputs, live?: Deployment) {
  const { primaryURL, tokenRef, token, provisional } = inputs;
  const labels = labelsOf(metadata.name);
  const image = spec.image || DEFAULT_IMAGE;
  const before = live?.spec?.template;
  const running = before?.spec?.containers[0];
  const worksWithoutCommand = !!live?.status?.readyReplicas && running?.image === image && !running.command;
  const inheritedToken =
    before && !before.metadata?.annotations?.[CHECKSUM] && token?.origin?.issuedAt === undefined;
  const presentURL = variableIn(before, PRIMARY_URL)?.value;

  const own = [
    // Also for one replica: an autoscaler may add more, and two run side by side in every rollout.
    ...relayVariables(PORT),
    { name: PRIMARY_URL, value: (provisional && presentURL) || primaryURL },
    { name: 'CODER_PROXY_SESSION_TOKEN', valueFrom: { secretKeyRef: tokenRef } },
  ];
  const container = {
    name: 'workspace-proxy',
    image,
    // The stock image's entry point is already `coder server`.
    command: worksWithoutCommand ? undefined : ['coder'],
    args: [
      'wsproxy',
      'server',
      `--http-address=0.0.0.0:${PORT}`,
      ...(spec.derpOnly ? ['--derp-only'] : []),
      ...(spec.extraArgs ?? []),
    ],
    env: withPodAddressFirst(withOverrides(own, spec.extraEnv)),
    ports: [{ name: 'http', containerPort: PORT, protocol: 'TCP' }],
  };
  return {
    metadata: { name: workloadNameOf(metadata.name), labels },
    spec: {
      replicas: spec.replicas ?? 1,
      selector: { matchLabels: labels },
      template: {
        metadata: {
          labels,
          annotations: token && !inheritedToken ? { [CHECKSUM]: token.checksum } : undefined,
        },
        spec: {
          // A proxy needs no Kubernetes token, but a sidecar of one that has always had it may.
          automountServiceAccountToken: before ? before.spec?.automountServiceAccountToken : false,
          imagePullSecrets: spec.imagePullSecrets,
          containers: [container],
        },
      },
    },
  };
}

export function serviceFor({ metadata, spec: { service } }: Proxy) {
  const labels = labelsOf(metadata.name);
  return {
    metadata: { name: workloadNameOf(metadata.name), labels, annotations: service?.annotations },
    spec: {
      type: service?.type || 'ClusterIP',
      selector: labels,
      ports: [{ name: 'http', protocol: 'TCP', port: service?.port || 80, targetPort: PORT }],
    },
  };
}
