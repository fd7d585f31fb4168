import { conditionOf, declareClusterLoop, isTrue, kinds, watch } from '../../../shared/index.ts';
import { capacityBuffer } from '../apis/capacity-buffer.ts';
import { awaitsQuota } from '../apis/conditions.ts';
import { isNodeReady, nodeClaims } from '../apis/kinds.ts';
import { RESERVED_WITH } from '../apis/labels.ts';
import { nodeOverlay } from '../apis/node-overlay.ts';
import { nodePools } from '../apis/nodepool.ts';
import { isPending, ownTolerations } from '../apis/pods.ts';
import { AUTOSCALER_SWEEP } from '../apis/sweeps.ts';
import { nodeClassRules, type CloudProfile } from '../cloud/profile.ts';
import { HOURLY_PRICE, MONTH_FORECAST } from '../spend/rates.ts';
import { spendRule } from '../spend/record.ts';

export const INTENT_LOG_CONFIG_MAP = { name: 'outboard-autoscaler', namespace: 'kube-system' };

export const declareAutoscaler = (cloud: CloudProfile) =>
  declareClusterLoop({
    name: `${cloud.id}-autoscaler`,
    family: cloud.id,
    description: 'Buys the cheapest nodes for pending pods, and removes or replaces idle and drifted ones.',
    kind: nodePools,
    defines: [nodeOverlay, capacityBuffer],
    reportsCapacity: true,
    timeoutSeconds: 120,
    memoryMb: 1024,
    watches: [
      // Running pods come and go without an event. The sweep finds the nodes that they have left idle.
      watch(kinds.pods, { view: (pod) => (isPending(pod) ? ownTolerations(pod) : undefined) }),
      watch(kinds.nodes, {
        view: (node) => [node.metadata.deletionTimestamp, node.spec?.unschedulable, isNodeReady(node)],
      }),
      watch(nodeClaims, {
        view: (claim) => [
          claim.metadata.deletionTimestamp,
          isTrue(claim, 'Initialized'),
          isTrue(claim, 'Drifted'),
          awaitsQuota(claim),
          claim.metadata.annotations?.[RESERVED_WITH] && [
            isTrue(claim, 'Launched'),
            isTrue(claim, 'Registered'),
          ],
        ],
      }),
      watch(nodePools, {
        view: (pool) => [
          conditionOf(pool, 'Ready'),
          { ...pool.metadata.annotations, [HOURLY_PRICE]: '', [MONTH_FORECAST]: '' },
        ],
      }),
      watch(nodeOverlay.kind, { view: ({ metadata }) => metadata.generation }),
      watch(capacityBuffer.kind, { view: ({ metadata }) => metadata.generation }),
    ],
    sweeps: [AUTOSCALER_SWEEP],
    rights: [
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['create', 'patch', 'delete'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims/status'], verbs: ['patch'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodepools'], verbs: ['patch'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodepools/finalizers'], verbs: ['update'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodeoverlays/status'], verbs: ['patch'] },
      { apiGroups: ['autoscaling.x-k8s.io'], resources: ['capacitybuffers/status'], verbs: ['patch'] },
      spendRule(cloud, 'get'),
      ...nodeClassRules(cloud, 'list'),
      { apiGroups: [''], resources: ['nodes'], verbs: ['patch'] },
      { apiGroups: [''], resources: ['pods'], verbs: ['patch'], feature: `${cloud.id}.steerPods` },
      {
        apiGroups: [''],
        resources: ['configmaps'],
        resourceNames: [INTENT_LOG_CONFIG_MAP.name],
        verbs: ['get', 'create', 'patch'],
      },
      {
        apiGroups: [''],
        resources: ['namespaces', 'persistentvolumeclaims', 'persistentvolumes', 'podtemplates'],
        verbs: ['list'],
      },
      {
        apiGroups: ['apps'],
        resources: ['daemonsets', 'deployments', 'replicasets', 'statefulsets'],
        verbs: ['list'],
      },
      { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['list'] },
      { apiGroups: ['storage.k8s.io'], resources: ['storageclasses', 'csinodes'], verbs: ['list'] },
    ],
  });
