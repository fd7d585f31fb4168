import { attempt, done, together, type Outcome } from '../../../shared/index.ts';
import type { Node, NodeClaim, NodeClass } from '../apis/kinds.ts';
import type { NodePool } from '../apis/nodepool.ts';
import { learnedFor, relearn, type Learned } from '../cloud/allocatable.ts';
import { listNodeClasses } from '../cloud/node-class.ts';
import { withObservations } from '../cloud/observations.ts';
import { classKey, classKeyOf } from '../cloud/profile.ts';
import type { InstanceType, WithCloud } from '../cloud/provider.ts';
import { shortagesOf, type Shortages, type SpentQuota } from '../cloud/shortages.ts';

/** What the cloud sells to the pools' classes. */
export interface Supply {
  classes: { nodeClass: NodeClass; types: InstanceType[]; learned: Learned }[];
  shortages?: Shortages;
  priceList?: InstanceType[];
  currency?: string;
  outcome: Outcome;
}

export async function readSupply(context: WithCloud, pools: readonly NodePool[]): Promise<Supply> {
  const { cloud } = context;
  const supply: Supply = { classes: [], outcome: done };
  const used = new Set(pools.map((pool) => classKey(pool.spec.template.spec.nodeClassRef)));
  const classes = ((await listNodeClasses(context)) ?? []).filter((each) => used.has(classKeyOf(each)));
  if (classes.length === 0) return supply;
  supply.outcome = await attempt(async () => {
    [supply.priceList, supply.shortages] = await together([cloud.getInstanceTypes(), shortagesOf(context)]);
    for (const nodeClass of classes) {
      const [types, learned] = await together([
        cloud.getInstanceTypes(nodeClass),
        learnedFor(context, nodeClass),
      ]);
      supply.classes.push({ nodeClass, types, learned });
    }
    supply.currency = await cloud.currency();
  }, 'ServerTypesUnknown');
  return supply;
}

/** What each class can launch now, in the sizes that its Nodes report. */
export async function typesByClass(
  context: WithCloud,
  { classes, shortages }: Supply,
  {
    claims,
    nodes,
    spent,
  }: { claims: readonly NodeClaim[]; nodes: readonly Node[]; spent: readonly SpentQuota[] },
): Promise<Map<string, InstanceType[]>> {
  const nodesById = new Map(nodes.map((node) => [node.spec?.providerID, node]));
  const byClass = new Map<string, InstanceType[]>();
  for (const { nodeClass, types, learned: known } of classes) {
    const learned = await relearn(context, nodeClass, known, claims, nodesById);
    const observations = { ...shortages, nowMs: context.now(), nodeClass, spent, learned };
    byClass.set(classKeyOf(nodeClass), withObservations(types, observations));
  }
  return byClass;
}
