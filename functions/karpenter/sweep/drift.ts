import { HOUR, isTrue } from '../../../shared/index.ts';
import type { NodeClaim, NodeClass } from '../apis/kinds.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import { INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import { hashesDiffer } from '../apis/nodepool-hash.ts';
import type { NodePool } from '../apis/nodepool.ts';
import { unmetBy } from '../apis/requirements.ts';
import { firstDrift, type DriftRule } from '../cloud/drift-rules.ts';
import type { CloudProvider, DriftVerdict, Instance, InstanceType } from '../cloud/provider.ts';

/** A field is undefined if the object is missing or could not be read. */
export interface Evidence {
  nowMs: number;
  pool?: NodePool;
  nodeClass?: NodeClass;
  instance?: Instance;
  /** Of the class. */
  instanceTypes?: readonly InstanceType[];
}

/** The first rule that holds gives the reason. */
export function driftOf(
  claim: NodeClaim,
  { nowMs, pool, nodeClass, instance, instanceTypes }: Evidence,
  cloud: CloudProvider,
): DriftVerdict {
  const byPool = pool && firstDrift(poolRules(claim, pool, cloud.labels));
  if (byPool) return byPool;
  if (!nodeClass || !instanceTypes) return { type: 'unknown' };
  const byType = firstDrift([typeRule(claim, instanceTypes, nowMs)]);
  if (byType) return byType;
  // Until it registers, a server may still be getting its network and firewalls.
  if (!instance || !isTrue(claim, 'Registered')) return { type: 'unknown' };
  return cloud.isDrifted(claim, nodeClass, instance);
}

function poolRules(claim: NodeClaim, pool: NodePool, schema: LabelSchema): DriftRule[] {
  const labels = schema.normalize(claim.metadata.labels);
  const unmet = unmetBy(labels, schema.requirementsOf(pool.spec.template.spec.requirements));
  return [
    ['NodePoolDrifted', hashesDiffer(pool, claim) && "the pool's template has changed"],
    ['RequirementsDrifted', unmet && `the node no longer meets the pool's requirement on ${unmet}`],
  ];
}

function typeRule({ metadata }: NodeClaim, types: readonly InstanceType[], nowMs: number): DriftRule {
  const { [INSTANCE_TYPE]: name, [ZONE]: zone } = metadata.labels ?? {};
  const listed = types
    .find((type) => type.name === name)
    ?.offerings.some((offering) => !zone || offering.zone === zone);
  const old = nowMs - Date.parse(metadata.creationTimestamp) > HOUR;
  return [
    'InstanceTypeNotFound',
    old && !!name && !listed && `the class no longer offers ${name} in ${zone}`,
  ];
}
