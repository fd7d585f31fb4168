import * as z from 'zod';
import { clusterKind, fields, QUANTITY, type KubeObject } from '../../../shared/index.ts';
import { requirementSchema } from './requirements.ts';
import { BUDGET_RULE, POOL_REQUIREMENT_RULES, POOL_RULES } from './rules.ts';

const PERIOD = /^([0-9]+(s|m|h))+$/;
const PERIOD_OR_NEVER = /^(([0-9]+(s|m|h))+|Never)$/;

export const resourceList = z.record(z.string(), fields.intOrString.meta({ pattern: QUANTITY.source }));

export const taint = z.object({
  key: z.string().min(1).describe("The taint's key."),
  value: z.string().optional().describe('Its value.'),
  effect: z
    .enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute'])
    .describe('What happens to pods that do not tolerate it.'),
  timeAdded: fields.time.optional().describe('When it was added.'),
});

/** What a pool's template hands on to each NodeClaim. */
export const claimTemplateFields = {
  nodeClassRef: z
    .object({
      group: z.string().min(1).describe('API group of the class.'),
      kind: z.string().min(1).describe('Kind of the class.'),
      name: z.string().min(1).describe('Name of the class.'),
    })
    .describe('The class that says how servers are built.'),
  requirements: z.array(requirementSchema).max(100).describe("What the node's labels must satisfy."),
  taints: z.array(taint).optional().describe('Put on the node. Pods must tolerate them.'),
  startupTaints: z
    .array(taint)
    .optional()
    .describe('Put on the node for something else to remove. Pods need not tolerate them.'),
  expireAfter: z
    .string()
    .regex(PERIOD_OR_NEVER)
    .default('720h')
    .describe('The age at which the node is deleted, or `Never`.'),
  terminationGracePeriod: z
    .string()
    .regex(PERIOD)
    .optional()
    .describe('The longest that a drain may take. Without it there is no limit.'),
};

export const DISRUPTION_REASONS = ['Underutilized', 'Empty', 'Drifted'] as const;
export type DisruptionReason = (typeof DISRUPTION_REASONS)[number];

// A malformed budget must block disruption but not the pool, so these patterns go only into the CRD.
const budget = z.object({
  nodes: z
    .string()
    .meta({ pattern: '^((100|[0-9]{1,2})%|[0-9]+)$' })
    .default('10%')
    .describe('How many nodes may be disrupted at once: a number, or a percentage, rounded up.'),
  reasons: z
    .array(z.enum(DISRUPTION_REASONS))
    .optional()
    .describe('The reasons that it limits. The default is all.'),
  schedule: z.string().optional().describe('When it begins to apply: a cron schedule in UTC.'),
  duration: z.string().optional().describe('For how long it then applies. Required with `schedule`.'),
});
export type Budget = z.infer<typeof budget>;

const disruption = z.object({
  consolidationPolicy: z
    .enum(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'])
    .default('WhenEmptyOrUnderutilized')
    .describe('Which nodes may be removed or replaced to save money.'),
  consolidateAfter: z
    .string()
    .regex(PERIOD_OR_NEVER)
    .default('0s')
    .describe("How long a node's pods must stay the same before it is consolidated, or `Never`."),
  budgets: fields
    .withRules(z.array(budget).max(50), BUDGET_RULE)
    .default([{ nodes: '10%' }])
    .describe('Limits on disruption. The smallest that applies holds.'),
});

export const spec = fields.withRules(
  z
    .object({
      template: z
        .object({
          metadata: z
            .object({
              labels: fields.stringMap.optional().describe('Put on each claim and its node.'),
              annotations: fields.stringMap.optional().describe('Put on each claim and its node.'),
            })
            .optional()
            .describe('Labels and annotations of the nodes.'),
          spec: z
            .object({
              ...claimTemplateFields,
              requirements: fields.withRules(claimTemplateFields.requirements, ...POOL_REQUIREMENT_RULES),
            })
            .describe('What each claim starts from.'),
        })
        .describe('The nodes that the pool may buy.'),
      disruption: disruption
        .prefault({ consolidateAfter: '0s' })
        .describe('When nodes are disrupted voluntarily.'),
      limits: resourceList
        .optional()
        .describe('The most capacity that the pool may hold, by resource. `nodes` counts servers.'),
      weight: fields.int32
        .min(1)
        .max(100)
        .optional()
        .describe('Pools are tried from the highest weight down.'),
      replicas: fields.int64
        .min(0)
        .optional()
        .describe('A fixed number of nodes. Such a pool buys none for pods, and is not consolidated.'),
    })
    .describe('A set of nodes that are bought for pending pods and removed when idle.'),
  ...POOL_RULES,
);
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    conditions: fields.conditions,
    resources: resourceList
      .optional()
      .describe('Summed capacity of the nodes that are not on their way out.'),
    nodes: fields.int64.optional().describe('How many such nodes there are.'),
    nodeClassObservedGeneration: fields.int64
      .optional()
      .describe('The generation of the class that the last pass saw.'),
  })
  .describe('What the last pass found.');
export type Status = z.infer<typeof status>;

/** As stored. The API server has applied the defaults of the CRD. */
export interface NodePool extends KubeObject {
  spec: Spec;
  status?: Status;
}

export const nodePools = clusterKind<NodePool>('karpenter.sh/v1', 'NodePool');

export const isStatic = ({ spec }: NodePool): boolean => spec.replicas !== undefined;

/** Of the pool and its class. An edit to either may fix a problem, so what was learned before it no longer counts. */
export const generationsOf = ({ metadata, status }: Pick<NodePool, 'metadata' | 'status'>): string =>
  `${metadata.generation}/${status?.nodeClassObservedGeneration}`;
