import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import { DEFAULT_KDUMP_PORT } from './names.ts';
import { CIPHER_RULE } from './rules.ts';

const optionalText = (description: string) => z.string().optional().describe(description);

/** Upstream's webhook also defaults an empty string, which a CRD cannot. */
const defaulted = (fallback: string, description: string) =>
  z
    .string()
    .overwrite((text) => text || fallback)
    .default(fallback)
    .describe(description);

const port = (fallback: number, description: string) =>
  fields.int32
    .overwrite((number) => number || fallback)
    .min(1)
    .max(65_535)
    .default(fallback)
    .describe(description);

const topologyRef = z.object({
  name: optionalText('Name of the Topology.'),
  namespace: optionalText("Its namespace, which must be this object's own."),
});

export const spec = z
  .object({
    containerImage: optionalText('Image that the agent runs in. It needs Python and the OpenStack clients.'),
    openStackCloud: defaulted('default', 'The entry in clouds.yaml to watch. It cannot be changed.'),
    openStackConfigMap: defaulted('openstack-config', 'The ConfigMap that holds clouds.yaml.'),
    openStackConfigSecret: defaulted('openstack-config-secret', 'The Secret that holds secure.yaml.'),
    fencingSecret: defaulted('fencing-secret', 'The Secret that holds fencing.yaml.'),
    instanceHaConfigMap: defaulted(
      'instanceha-config',
      "The ConfigMap that holds the agent's config.yaml. It is created with defaults if absent.",
    ),
    instanceHaKdumpPort: port(
      DEFAULT_KDUMP_PORT,
      'UDP port for the notices of hosts that are writing a crash dump.',
    ),
    instanceHaHeartbeatPort: port(7411, "UDP port for the hosts' heartbeats."),
    disabled: z
      .enum(['True', 'False'])
      .default('False')
      .describe('With "True" the agent runs, but fences and evacuates nothing.'),
    auth: z
      .object({ applicationCredentialSecret: optionalText('A Secret with AC_ID and AC_SECRET.') })
      .optional()
      .describe('How the agent signs in to OpenStack, if not as secure.yaml says.'),
    metricsTLS: z
      .object({
        secretName: optionalText(
          'A Secret with tls.crt and tls.key. The default is cert-instanceha-metrics, if that exists.',
        ),
        caBundleSecretName: optionalText('Accepted and not used.'),
        minTLSVersion: z.enum(['1.2', '1.3']).default('1.2').describe('The oldest TLS version to accept.'),
        cipherSuites: fields.withRules(
          defaulted('HIGH:!aNULL:!MD5:!RC4:!3DES:!kRSA', 'An OpenSSL cipher list.'),
          CIPHER_RULE,
        ),
      })
      .prefault({})
      .describe('TLS for the metrics and health port.'),
    caBundleSecretName: optionalText('A Secret with the CAs to trust, under tls-ca-bundle.pem.'),
    nodeSelector: fields.stringMap.optional().describe('Labels of the nodes that the pod may run on.'),
    networkAttachments: z
      .array(z.string())
      .optional()
      .describe('NetworkAttachmentDefinitions in this namespace, for further pod interfaces.'),
    topologyRef: topologyRef.optional().describe('A Topology whose affinity and spread the pod takes.'),
  })
  .describe('An agent that fences dead OpenStack compute hosts and evacuates their virtual machines.');
export type Spec = z.infer<typeof spec>;

/** The shape that all OpenStack operators use, which is not Kubernetes' own. */
const condition = z.object({
  type: z.string().describe('What the condition is about.'),
  status: z.string().describe('True, False or Unknown.'),
  reason: optionalText('Ready, Init, Requested or Error.'),
  severity: optionalText('Only when False: Error, Warning or Info.'),
  message: optionalText('Why, for people.'),
  lastTransitionTime: fields.time.describe('When anything else in the condition last changed.'),
});
export type Condition = z.infer<typeof condition>;

export const status = z
  .object({
    conditions: z.array(condition).optional().describe('Ready first, then the rest by type.'),
    observedGeneration: fields.observedGeneration,
    heartbeatHMACSecret: optionalText('The Secret with the key that signs heartbeats.'),
    hmacKeyRotationSynced: z
      .enum(['', 'WaitingForDeployment'])
      .optional()
      .describe('Set while compute hosts still use the previous key.'),
    lastAppliedTopology: topologyRef.optional().describe('The Topology in use.'),
    networkAttachments: z
      .record(z.string(), z.array(z.string()))
      .optional()
      .describe("The pod's addresses, by network."),
    podName: optionalText('Never set.'),
  })
  .describe('What the last pass found.');
export type Status = z.infer<typeof status>;
