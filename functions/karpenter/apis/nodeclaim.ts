import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import { claimTemplateFields, resourceList } from './nodepool.ts';

export const spec = z
  .object({
    ...claimTemplateFields,
    resources: z
      .object({ requests: resourceList.optional().describe('Quantities by resource name.') })
      .optional()
      .describe('What the node must have room for.'),
  })
  .meta({ 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'spec is immutable' }] })
  .describe('A request for one node.');
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    conditions: fields.conditions,
    providerID: z.string().optional().describe("The cloud's ID of the server, as on its Node."),
    imageID: z.string().optional().describe('The image that the server was made from.'),
    nodeName: z.string().optional().describe('The Node, once it has registered.'),
    capacity: resourceList.optional().describe('The resources of the server type.'),
    allocatable: resourceList.optional().describe('The part of them expected to be free for pods.'),
    lastPodEventTime: fields.time.optional().describe('When a pod last came to the node or left it.'),
  })
  .describe('What has become of the request.');
export type Status = z.infer<typeof status>;
