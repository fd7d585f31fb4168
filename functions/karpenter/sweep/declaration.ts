import { declareClusterLoop, MINUTE, watch, type KubeObject } from '../../../shared/index.ts';
import { nodeClaims } from '../apis/kinds.ts';
import { POOL_HASH, POOL_HASH_VERSION } from '../apis/nodepool-hash.ts';
import { nodePools } from '../apis/nodepool.ts';
import { supports, type CloudProfile } from '../cloud/profile.ts';
import { DRAIN_RULES } from '../nodeclaim/drain-rules.ts';
import { spendRule } from '../spend/record.ts';

/** The ConfigMap that counts garbage collection's deletions. */
export const budgetConfigMap = ({ id }: CloudProfile) => ({
  name: `outboard-${id}-garbage`,
  namespace: 'kube-system',
});

const approvalOn = ({ metadata }: KubeObject, { driftApproval }: CloudProfile) =>
  driftApproval && metadata.annotations?.[driftApproval];

export const declareSweep = (cloud: CloudProfile) =>
  declareClusterLoop({
    name: `${cloud.id}-sweep`,
    family: cloud.id,
    description: "Drift and garbage collection for all of a cluster's servers, from one listing.",
    kind: cloud.supportedNodeClasses[0],
    timeoutSeconds: 120,
    // Each pass lists the servers, so only what can change a verdict on drift brings one early.
    watches: [
      ...cloud.supportedNodeClasses.map((kind) =>
        watch(kind, {
          view: (nodeClass) => [
            cloud.driftInputs?.(nodeClass) ?? nodeClass.metadata.generation,
            approvalOn(nodeClass, cloud),
          ],
        }),
      ),
      watch(nodePools, {
        view: ({ metadata: { annotations = {} }, spec }) =>
          supports(cloud, spec?.template.spec.nodeClassRef)
            ? [annotations[POOL_HASH], annotations[POOL_HASH_VERSION], spec.template.spec.requirements]
            : undefined,
      }),
      watch(nodeClaims, { view: (claim) => approvalOn(claim, cloud) }),
    ],
    sweeps: [{ name: `${cloud.id}-servers`, everyMs: 2 * MINUTE }],
    rights: [
      ...DRAIN_RULES,
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['patch', 'delete'] },
      spendRule(cloud, 'get', 'create', 'patch'),
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims/status'], verbs: ['patch'] },
      { apiGroups: [''], resources: ['configmaps'], verbs: ['create'] },
      {
        apiGroups: [''],
        resources: ['configmaps'],
        resourceNames: [budgetConfigMap(cloud).name],
        verbs: ['get', 'patch'],
      },
    ],
  });
