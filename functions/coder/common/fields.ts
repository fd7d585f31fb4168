import * as z from 'zod';
import { fields, type Column } from '../../../shared/index.ts';

export const secretKeyRef = z.object({
  name: z.string().describe('Name of a Secret in the same namespace.'),
  key: z.string().optional().describe('Entry in that Secret.'),
});

export const optionalText = (description: string) => z.string().optional().describe(description);

export const serviceField = z
  .object({
    type: optionalText('Type of the Service. The default is ClusterIP.'),
    port: fields.int32.min(0).max(65535).optional().describe('Its port. The default is 80.'),
    annotations: fields.stringMap.optional().describe('Its annotations.'),
  })
  .optional()
  .describe('The Service in front of the pods.');

/** The spec fields that all three kinds pass to their Deployment. */
export const workloadFields = {
  replicas: fields.int32.min(0).optional().describe('How many pods to run. The default is 1.'),
  extraArgs: z.array(fields.text).optional().describe("Added after the container's own arguments."),
  extraEnv: z.array(fields.envVar).optional().describe("Added after the container's own environment."),
  imagePullSecrets: z.array(fields.embedded).optional().describe('Passed to the pods as they are.'),
};

export const workloadStatus = {
  observedGeneration: fields.observedGeneration,
  readyReplicas: fields.int32.optional().describe('Ready pods of the Deployment.'),
  phase: z.string().optional().describe('Ready while at least one pod is, else Pending.'),
};

export const workloadColumns: Column[] = [
  { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
  { name: 'Replicas', type: 'integer', jsonPath: '.status.readyReplicas' },
  { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
];

export const readinessOf = (deployment?: { status?: { readyReplicas?: number } }) => {
  const readyReplicas = deployment?.status?.readyReplicas || undefined;
  return { readyReplicas, phase: readyReplicas ? 'Ready' : 'Pending' };
};

/** The last variable of each name, as the kubelet would use. Server-side apply refuses a repeated name. */
export function withOverrides(
  own: readonly fields.EnvVar[],
  extra: readonly fields.EnvVar[] = [],
): fields.EnvVar[] {
  const all = [...own, ...extra];
  return all.filter(({ name }, index) => all.findLastIndex((each) => each.name === name) === index);
}

const POD_IP = 'KUBE_POD_IP';

/** Where the other replicas reach this pod's relay. Without it, a client and a workspace on two replicas never meet. */
export const relayVariables = (port: number): fields.EnvVar[] => [
  { name: POD_IP, valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.podIP' } } },
  { name: 'CODER_DERP_SERVER_RELAY_URL', value: `http://$(${POD_IP}):${port}` },
];

/** The relay URL refers to the pod's address, which must come first also when the user overrides it. */
export const withPodAddressFirst = (all: fields.EnvVar[]): fields.EnvVar[] => [
  ...all.filter(({ name }) => name === POD_IP),
  ...all.filter(({ name }) => name !== POD_IP),
];
