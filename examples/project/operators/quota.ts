import { declareController, defineController, kinds, watch } from 'outboard';
import * as z from 'zod';

const declaration = declareController({
  name: 'quota',
  family: 'quota',
  description: 'Gives each labelled Namespace a quota.',
  kind: kinds.namespaces,
  labelSelector: 'example.com/quota',
  finalizer: 'example.com/quota',
  children: [watch(kinds.resourceQuotas, { fields: ['spec'] })],
  settings: z.object({ pods: z.int().min(0).default(20) }),
});

export const quota = defineController(declaration, {
  async reconcile({ object, children, settings }) {
    const isLarge = object.metadata.labels?.['example.com/quota'] === 'large';
    const hard = { pods: String(settings.quota.pods * (isLarge ? 5 : 1)) };
    await children.apply(kinds.resourceQuotas, { metadata: { name: 'standard' }, spec: { hard } });
  },
  // This also runs when the label is taken off.
  finalize: ({ children }) => children.remove(kinds.resourceQuotas, 'standard'),
});
