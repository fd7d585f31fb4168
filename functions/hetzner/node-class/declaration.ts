import { declareKind, isPrivate, kinds, MINUTE } from '../../../shared/index.ts';
import { nodeClasses, spec, status } from '../api/node-class.ts';

export const nodeClass = declareKind({
  name: 'hetzner-node-class',
  family: 'hetzner',
  description: 'How Hetzner servers are set up: locations, image, network and user data.',
  kind: nodeClasses,
  shortNames: ['hcnc'],
  categories: ['karpenter'],
  spec,
  unknownFields: 'stall',
  status,
  columns: [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  ],
  references: [
    {
      kind: kinds.secrets,
      ignores: isPrivate,
      usedBy: ({ spec: { userDataSecretRef: used } }, { name, namespace }) =>
        used?.name === name && used.namespace === namespace,
    },
  ],
  sweeps: [{ name: 'hetzner-classes', everyMs: 5 * MINUTE }],
});
