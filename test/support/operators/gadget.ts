import * as z from 'zod';
import { declareKind, fields, kinds, namespacedKind, watch } from '../../../shared/index.ts';

export const declaration = declareKind({
  name: 'gadget',
  family: 'gadgets',
  description: 'Does what each test tells it to.',
  kind: namespacedKind('example.com/v1', 'Gadget'),
  spec: z.object({ size: z.int().default(1), more: z.looseObject({}).optional() }),
  status: z.object({ conditions: fields.conditions, observedGeneration: fields.observedGeneration }),
  finalizer: 'example.com/gadget',
  children: [watch(kinds.deployments), watch(kinds.serviceAccounts), watch(kinds.configMaps)],
});
