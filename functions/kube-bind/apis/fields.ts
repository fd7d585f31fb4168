import * as z from 'zod';
import { fields } from '../../../shared/index.ts';

// The parts that several of kube-bind's kinds share.

const groupResource = {
  group: z.string().default('').describe('The API group. Empty is the core group.'),
  resource: z.string().describe('The plural name, in lower case.'),
};
const versions = z.array(z.string()).optional().describe('Versions that the provider must serve.');

export const resources = z
  .array(z.object({ ...groupResource, versions }))
  .min(1)
  .describe('The APIs to export.');
export type ExportedResource = z.infer<typeof resources>[number];
export type GroupResource = Pick<ExportedResource, 'group' | 'resource'>;

const requirement = z.object({
  key: z.string().describe('The label.'),
  operator: z.string().describe('In, NotIn, Exists or DoesNotExist.'),
  values: z.array(z.string()).optional().describe('The values for In and NotIn.'),
});

const labelSelector = z.object({
  matchLabels: fields.stringMap.optional().describe('Labels that an object must have.'),
  matchExpressions: z.array(requirement).optional().describe('Requirements that its labels must meet.'),
});

const namedResource = z.object({
  name: z.string().describe("The object's name."),
  namespace: z.string().optional().describe('Its namespace on the consumer.'),
});

const reference = z.object({
  ...groupResource,
  versions,
  jsonPath: z
    .object({
      name: z.string().optional().describe("The path to the claimed object's name."),
      namespace: z.string().optional().describe('The path to its namespace.'),
    })
    .describe('Where an exported object names a claimed one.'),
});

const selector = z.object({
  labelSelector: labelSelector.optional().describe('Objects with these labels.'),
  namedResources: z.array(namedResource).optional().describe('Objects with these names.'),
  references: z.array(reference).optional().describe('Objects that exported objects refer to.'),
});

export const permissionClaims = z
  .array(z.object({ ...groupResource, selector: selector.describe('Which objects the konnector copies.') }))
  .optional()
  .describe('ConfigMaps, Secrets and ServiceAccounts that are copied along with the exported objects.');

export const informerScope = z.enum(['Cluster', 'Namespaced']);
export type InformerScope = z.infer<typeof informerScope>;

export const isolation = z.enum(['Prefixed', 'Namespaced', 'None']);
export type Isolation = z.infer<typeof isolation>;

const condition = z.object({
  type: z.string().describe('What the condition is about.'),
  status: z.string().describe('True, False or Unknown.'),
  severity: z.string().optional().describe('Error, Warning or Info, while the status is False.'),
  reason: z.string().optional().describe('Why, as a stable CamelCase word.'),
  message: z.string().optional().describe('Why, for people.'),
  lastTransitionTime: fields.time.describe('When the status last changed.'),
});
export type Condition = z.infer<typeof condition>;

export const conditions = z.array(condition).optional().describe('The state of each part of the work.');

/** As RBAC and kubectl name it: `secrets`, `databases.example.com`. */
export const qualifiedName = ({ group, resource }: GroupResource): string =>
  group ? `${resource}.${group}` : resource;
