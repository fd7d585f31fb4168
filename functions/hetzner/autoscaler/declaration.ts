import { MINUTE } from '../../../shared/duration.ts';
import { nodes, pods } from '../../../shared/kube/kinds.ts';
import { declareClusterLoop, watch } from '../../../shared/runtime/declaration.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import { isNodeReady, nodeClaims } from '../kinds.ts';
import { RESERVED_WITH } from '../labels.ts';
import { nodePools } from '../node-pool/schema.ts';
import { isPending, ownTolerations } from '../pods.ts';

export const LEDGER = { name: 'outboard-autoscaler', namespace: 'kube-system' };

/** It finds idle nodes, and gives a cluster without a worker, and so without a forwarder, its first one. */
export const AUTOSCALER_SWEEP = { name: 'autoscaler', everyMs: MINUTE };

export const autoscaler = declareClusterLoop({
  name: 'hetzner-autoscaler',
  family: 'hetzner',
  description: 'Buys the cheapest nodes for pending pods, and removes or replaces idle and drifted ones.',
  kind: nodePools,
  timeoutSeconds: 120,
  memoryMb: 1024,
  watches: [
    // Running pods come and go without an event. The sweep finds the nodes that they have left idle.
    watch(pods, { view: (pod) => (isPending(pod) ? ownTolerations(pod) : undefined) }),
    watch(nodes, {
      view: (node) => [node.metadata.deletionTimestamp, node.spec?.unschedulable, isNodeReady(node)],
    }),
    watch(nodeClaims, {
      view: (claim) => [
        claim.metadata.deletionTimestamp,
        isTrue(claim, 'Initialized'),
        isTrue(claim, 'Drifted'),
        claim.metadata.annotations?.[RESERVED_WITH] && [
          isTrue(claim, 'Launched'),
          isTrue(claim, 'Registered'),
        ],
      ],
    }),
    watch(nodePools, { view: (pool) => [conditionOf(pool, 'Ready'), pool.metadata.annotations] }),
  ],
  sweeps: [AUTOSCALER_SWEEP],
  rights: [
    { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['create', 'patch', 'delete'] },
    { apiGroups: ['karpenter.sh'], resources: ['nodeclaims/status'], verbs: ['patch'] },
    { apiGroups: ['karpenter.sh'], resources: ['nodepools/finalizers'], verbs: ['update'] },
    { apiGroups: ['karpenter.hetzner.cloud'], resources: ['hcloudnodeclasses'], verbs: ['list'] },
    { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['patch'] },
    {
      apiGroups: [''],
      resources: ['configmaps'],
      resourceNames: [LEDGER.name],
      verbs: ['get', 'create', 'patch'],
    },
    {
      apiGroups: [''],
      resources: ['namespaces', 'persistentvolumeclaims', 'persistentvolumes'],
      verbs: ['list'],
    },
    { apiGroups: ['apps'], resources: ['daemonsets'], verbs: ['list'] },
    { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['list'] },
    { apiGroups: ['storage.k8s.io'], resources: ['storageclasses', 'csinodes'], verbs: ['list'] },
  ],
});
