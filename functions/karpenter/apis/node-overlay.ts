import * as z from 'zod';
import { clusterKind, fields, type KubeObject } from '../../../shared/index.ts';
import { resourceList } from './nodepool.ts';
import { requirementSchema } from './requirements.ts';
import { REQUIREMENT_RULES } from './rules.ts';

const spec = z
  .strictObject({
    requirements: fields
      .withRules(z.array(requirementSchema.omit({ minValues: true })).max(100), ...REQUIREMENT_RULES)
      .describe("The offerings that it applies to, by their labels and their pool's."),
    price: z
      .string()
      .regex(/^\d+(\.\d+)?$/)
      .optional()
      .describe('The hourly price to plan with.'),
    priceAdjustment: z
      .string()
      .regex(/^([+-]\d*\.?\d+|\+\d*\.?\d+%|-\d{1,2}(\.\d+)?%|-100%)$/)
      .optional()
      .describe('A change to the hourly price, such as `+0.001` or `-10%`.'),
    capacity: resourceList.optional().describe('Extended resources that these nodes will report.'),
    weight: fields.int32.min(1).max(10_000).optional().describe('Where overlays overlap, the highest holds.'),
  })
  .describe('Prices and resources that the cloud does not know of.');
export type OverlaySpec = z.infer<typeof spec>;

const status = z.object({ conditions: fields.conditions }).describe('Whether it is in use.');

export interface NodeOverlay extends KubeObject {
  spec?: unknown;
  status?: z.infer<typeof status>;
}

export const nodeOverlays = clusterKind<NodeOverlay>('karpenter.sh/v1alpha1', 'NodeOverlay');

export const nodeOverlay = {
  kind: nodeOverlays,
  description: 'Changes the prices and resources of server types, as the autoscaler sees them.',
  shortNames: ['overlays'],
  categories: ['karpenter'],
  spec: fields.withRules(spec, {
    rule: '!has(self.price) || !has(self.priceAdjustment)',
    message: 'set price or priceAdjustment, not both',
  }),
  status,
  columns: [
    { name: 'Ready', type: 'string' as const, jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Weight', type: 'integer' as const, jsonPath: '.spec.weight', priority: 1 },
  ],
};
