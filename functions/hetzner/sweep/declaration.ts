import { MINUTE } from '../../../shared/duration.ts';
import { declareClusterLoop, watch } from '../../../shared/runtime/declaration.ts';
import { conditionOf } from '../../../shared/runtime/status.ts';
import { DRAIN_RIGHTS } from '../drain-rights.ts';
import { isHetznerClass, nodeClaims, nodeClasses } from '../kinds.ts';
import { POOL_HASH, POOL_HASH_VERSION } from '../node-pool/hash.ts';
import { nodePools } from '../node-pool/schema.ts';

/** On a claim or its class: lets an inherited node drift because of its image. */
export const IMAGE_APPROVAL = 'outboard.dev/approve-image-drift';

/** The ConfigMap that counts garbage collection's deletions. */
export const LEDGER = { name: 'outboard-hetzner-garbage', namespace: 'kube-system' };

export const sweep = declareClusterLoop({
  name: 'hetzner-sweep',
  family: 'hetzner',
  description: "Drift and garbage collection for all of a cluster's servers, from one listing.",
  kind: nodeClasses,
  timeoutSeconds: 120,
  // Each pass lists the servers, so only what can change a verdict on drift brings one early.
  watches: [
    watch(nodeClasses, {
      view: (nodeClass) => [
        conditionOf(nodeClass, 'ImagesReady')?.observedGeneration,
        nodeClass.status?.resolvedImages,
        nodeClass.metadata.annotations?.[IMAGE_APPROVAL],
      ],
    }),
    watch(nodePools, {
      view: ({ metadata: { annotations = {} }, spec }) =>
        isHetznerClass(spec?.template.spec.nodeClassRef)
          ? [annotations[POOL_HASH], annotations[POOL_HASH_VERSION], spec.template.spec.requirements]
          : undefined,
    }),
    watch(nodeClaims, { view: ({ metadata }) => metadata.annotations?.[IMAGE_APPROVAL] }),
  ],
  sweeps: [{ name: 'hetzner-servers', everyMs: 2 * MINUTE }],
  rights: [
    ...DRAIN_RIGHTS,
    { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['delete'] },
    { apiGroups: ['karpenter.sh'], resources: ['nodeclaims/status'], verbs: ['patch'] },
    { apiGroups: [''], resources: ['configmaps'], verbs: ['create'] },
    { apiGroups: [''], resources: ['configmaps'], resourceNames: [LEDGER.name], verbs: ['get', 'patch'] },
  ],
});
