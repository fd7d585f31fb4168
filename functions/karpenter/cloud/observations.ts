import { together } from '../../../shared/index.ts';
import type { NodeClass } from '../apis/kinds.ts';
import { allocatableOf, learnedFor, type Learned } from './allocatable.ts';
import type { InstanceType, WithCloud } from './provider.ts';
import { covers, offeringKey, shortagesOf, type Shortages, type SpentQuota } from './shortages.ts';

/** What launches have shown about capacity and node sizes. */
export interface Observations {
  nowMs: number;
  nodeClass?: NodeClass;
  soldOutUntilMs?: Shortages['soldOutUntilMs'];
  /** Nothing that these cover can be bought. */
  spent?: readonly SpentQuota[];
  learned?: Learned;
}

export function withObservations(
  types: readonly InstanceType[],
  { nowMs, nodeClass, soldOutUntilMs = {}, spent = [], learned = {} }: Observations,
): InstanceType[] {
  const isOut = (type: InstanceType, zone: string): boolean =>
    spent.some((quota) => covers(quota, type)) ||
    [undefined, nodeClass].some((each) => (soldOutUntilMs[offeringKey(type.name, zone, each)] ?? 0) > nowMs);
  return types.map((type) => ({
    ...type,
    allocatable: allocatableOf(type, types, learned),
    offerings: type.offerings.map((each) => (isOut(type, each.zone) ? { ...each, available: false } : each)),
  }));
}

/** What this class can launch now, quotas aside. */
export async function instanceTypesFor(context: WithCloud, nodeClass: NodeClass): Promise<InstanceType[]> {
  const [types, { soldOutUntilMs }, learned] = await together([
    context.cloud.getInstanceTypes(nodeClass),
    shortagesOf(context),
    learnedFor(context, nodeClass),
  ]);
  return withObservations(types, { nowMs: context.now(), nodeClass, soldOutUntilMs, learned });
}
