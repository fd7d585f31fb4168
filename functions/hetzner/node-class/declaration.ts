import { MINUTE } from '../../../shared/duration.ts';
import { secrets } from '../../../shared/kube/kinds.ts';
import { declareKind } from '../../../shared/runtime/declaration.ts';
import { nodeClasses } from '../kinds.ts';
import { spec, status } from './schema.ts';

export const nodeClass = declareKind({
  name: 'hetzner-node-class',
  family: 'hetzner',
  description: 'How Hetzner servers are set up: locations, image, network and user data.',
  kind: nodeClasses,
  shortNames: ['hcnc'],
  categories: ['karpenter'],
  spec,
  status,
  columns: [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  ],
  references: [
    {
      kind: secrets,
      usedBy: ({ spec: { userDataSecretRef: used } }, { name, namespace }) =>
        used?.name === name && used.namespace === namespace,
    },
  ],
  sweeps: [{ name: 'hetzner-classes', everyMs: 5 * MINUTE }],
});
