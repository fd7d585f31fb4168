import { conditionOf, declareKind, isTrue, watch } from '../../../shared/index.ts';
import { nodeClaims } from '../apis/kinds.ts';
import { nodePools, spec, status, type NodePool } from '../apis/nodepool.ts';
import { AUTOSCALER_SWEEP } from '../apis/sweeps.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import { HOURLY_PRICE, MONTH_FORECAST, priceColumn, RATE } from '../spend/rates.ts';
import { spendRule } from '../spend/record.ts';
import { backoffOf, registrationsOf } from './registrations.ts';
import { isOnTrial, wastedOf } from './wasted.ts';

const isBackingOff = (pool: Pick<NodePool, 'metadata' | 'status'>): boolean =>
  backoffOf(registrationsOf(pool)).waits > 0 ||
  Object.values(wastedOf(pool)?.workloads ?? {}).some(isOnTrial);

export const declareNodePool = (cloud: CloudProfile) =>
  declareKind({
    name: `${cloud.id}-node-pool`,
    family: cloud.id,
    description: 'The kinds of node that the autoscaler may buy, its limits, and when it may remove them.',
    kind: nodePools,
    categories: ['karpenter'],
    spec,
    unknownFields: 'stall',
    status,
    scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.nodes' },
    columns: [
      { name: 'NodeClass', type: 'string', jsonPath: '.spec.template.spec.nodeClassRef.name' },
      { name: 'Nodes', type: 'integer', jsonPath: '.status.nodes' },
      { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
      priceColumn('Hourly', HOURLY_PRICE),
      priceColumn('Month forecast', MONTH_FORECAST),
      { name: 'Weight', type: 'integer', jsonPath: '.spec.weight', priority: 1 },
      { name: 'CPU', type: 'string', jsonPath: '.status.resources.cpu', priority: 1 },
      { name: 'Memory', type: 'string', jsonPath: '.status.resources.memory', priority: 1 },
    ],
    references: [
      ...cloud.supportedNodeClasses.map((kind) => ({
        ...watch(kind, {
          view: (nodeClass) => [nodeClass.metadata.generation, conditionOf(nodeClass, 'Ready')],
        }),
        usedBy: ({ spec }: Pick<NodePool, 'spec'>, { name }: { name: string }) =>
          spec.template.spec.nodeClassRef.name === name,
      })),
      {
        ...watch(nodeClaims, {
          view: (claim) =>
            claim.status?.capacity && [
              claim.status.capacity,
              claim.metadata.annotations?.[RATE],
              claim.metadata.deletionTimestamp,
              isTrue(claim, 'DisruptionReason'),
            ],
        }),
        // Karpenter does not mark the pool as the controller of its claims, so their events name no owner.
        usedBy: ({ metadata }, { owner }) => !owner || owner.name === metadata.name,
      },
    ],
    // For a cluster that has no forwarder yet.
    sweeps: [
      {
        ...AUTOSCALER_SWEEP,
        wakes: (pool) =>
          !isTrue(pool, 'Ready') ||
          isBackingOff(pool) ||
          conditionOf(pool, 'Ready')?.observedGeneration !== pool.metadata.generation,
      },
    ],
    rights: [
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['list', 'patch'] },
      spendRule(cloud, 'get'),
    ],
  });
