import * as z from 'zod';
import { fields, namespacedKind, type KubeObject } from '../../../shared/index.ts';
import { resourceList } from './nodepool.ts';

export const ACTIVE_CAPACITY = 'buffer.x-k8s.io/active-capacity';

const name = z.string().min(1).describe("Its name, in the buffer's namespace.");

const spec = fields.withRules(
  z
    .strictObject({
      podTemplateRef: z
        .object({ name })
        .optional()
        .describe('A PodTemplate that gives the shape of one spare pod.'),
      scalableRef: z
        .object({
          apiGroup: z.string().optional().describe('`apps`.'),
          kind: z.string().min(1).describe('Deployment, StatefulSet or ReplicaSet.'),
          name,
        })
        .optional()
        .describe('A workload whose pods give that shape instead.'),
      replicas: fields.int32.min(0).optional().describe('For how many pods room is kept.'),
      percentage: fields.int32
        .min(0)
        .optional()
        .describe("The same, as a share of the workload's replicas. With `replicas`, the larger holds."),
      limits: resourceList.optional().describe('The most that the spare pods may request together.'),
      provisioningStrategy: z.string().default(ACTIVE_CAPACITY).describe('Only the default is supported.'),
    })
    .describe('Room to keep free for pods that do not exist yet.'),
  {
    rule: '!has(self.podTemplateRef) || !has(self.scalableRef)',
    message: 'set podTemplateRef or scalableRef, not both',
  },
  {
    rule: '!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)',
    message: 'podTemplateRef needs replicas or limits',
  },
);
export type BufferSpec = z.infer<typeof spec>;

const status = z
  .object({
    conditions: fields.conditions,
    replicas: fields.int32.optional().describe('For how many pods room is wanted.'),
    podTemplateRef: z.object({ name }).optional().describe('The PodTemplate in use.'),
    podTemplateGeneration: fields.int64.optional().describe('Its generation.'),
    provisioningStrategy: z.string().optional().describe('The strategy in use.'),
  })
  .describe('What the last pass found.');
export type BufferStatus = z.infer<typeof status>;

export interface CapacityBuffer extends KubeObject {
  spec?: unknown;
  status?: BufferStatus;
}

export const capacityBuffers = namespacedKind<CapacityBuffer>(
  'autoscaling.x-k8s.io/v1beta1',
  'CapacityBuffer',
);

export const capacityBuffer = {
  kind: capacityBuffers,
  description: 'Headroom: the autoscaler keeps room for this many more pods.',
  shortNames: ['cb'],
  categories: ['autoscaling'],
  spec,
  status,
  columns: [
    { name: 'Replicas', type: 'integer' as const, jsonPath: '.status.replicas' },
    {
      name: 'Held',
      type: 'string' as const,
      jsonPath: '.status.conditions[?(@.type=="Provisioning")].status',
    },
  ],
};
