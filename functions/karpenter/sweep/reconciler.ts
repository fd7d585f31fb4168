import {
  attempt,
  combine,
  defineClusterOperator,
  done,
  kinds,
  MINUTE,
  PAUSED,
  SECOND,
  stalled,
  together,
  wait,
  type KubeObject,
  type Outcome,
} from '../../../shared/index.ts';
import { nodeClaims, type Node, type NodeClass } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import { nodePools } from '../apis/nodepool.ts';
import { learnedFor, relearn } from '../cloud/allocatable.ts';
import { outcomeOfCall } from '../cloud/errors.ts';
import { listNodeClasses } from '../cloud/node-class.ts';
import { classKey, classKeyOf, supports, type CloudProfile } from '../cloud/profile.ts';
import {
  withCloud,
  type CloudProvider,
  type ConnectCloud,
  type InstanceType,
  type WithCloud,
} from '../cloud/provider.ts';
import { readSpend } from '../spend/record.ts';
import { account } from './accounting.ts';
import { declareSweep } from './declaration.ts';
import { collectClaims, collectInstances, collectNodes, type Inventory } from './garbage.ts';
import { markDrift } from './mark-drift.ts';

const byName = <T extends KubeObject>(objects: readonly T[]) =>
  new Map<string | undefined, T>(objects.map((each) => [each.metadata.name, each]));

const withoutBulk = ({ status, ...node }: Node): Node => ({
  ...node,
  status: { conditions: status?.conditions, allocatable: status?.allocatable },
});

async function reconcile(context: WithCloud): Promise<Outcome> {
  const { kube, settings, cloud } = context;
  const [claims, classList, poolList = []] = await together([
    kube.listIfServed(nodeClaims),
    listNodeClasses(context),
    kube.listIfServed(nodePools),
  ]);
  // Without the CRD there are no claims to be seen, which must not make every server an orphan.
  if (!claims || !classList) return done;
  const ours = claims.filter(({ spec }) => supports(cloud, spec.nodeClassRef));
  if (!cloud.configured && ours.length + classList.length === 0) return done;
  const [nodeList, record] = await together([
    kube.list(kinds.nodes, { keep: withoutBulk }),
    readSpend(context, cloud),
  ]);
  const unpaused = ours.filter(({ metadata }) => metadata.annotations?.[PAUSED] !== 'true');
  const [classes, pools] = [new Map(classList.map((each) => [classKeyOf(each), each])), byName(poolList)];
  const nodesById = new Map(nodeList.map((node) => [node.spec?.providerID, node]));

  const { instances, typesByClass, outcome: listing } = await readCloud(cloud, classList);

  const drift = await attempt(async () => {
    const launched = unpaused.filter(
      ({ metadata, status }) => status?.providerID && !metadata.deletionTimestamp,
    );
    let outcome = done;
    for (const claim of launched) {
      const marked = await markDrift(context, claim, {
        nowMs: context.now(),
        pool: pools.get(claim.metadata.labels?.[NODE_POOL]),
        nodeClass: classes.get(classKey(claim.spec.nodeClassRef)),
        instance: instances?.get(claim.status?.providerID ?? ''),
        instanceTypes: typesByClass.get(classKey(claim.spec.nodeClassRef)),
      });
      if (marked === 'stale')
        outcome = wait(2 * SECOND, 'Conflict', 'a claim changed during the sweep', MINUTE);
    }
    return outcome;
  }, 'DriftCheckFailed');
  for (const nodeClass of classList)
    await relearn(context, nodeClass, await learnedFor(context, nodeClass), ours, nodesById);

  // A failed or partial listing deletes nothing.
  if (!instances) return combine(listing, drift);
  const books = { claims: ours, instances: [...instances.values()], record };
  const ownPools = poolList.filter(({ spec }) => supports(cloud, spec?.template.spec.nodeClassRef));
  const accounting = await attempt(
    () => account(context, { ...books, pools: ownPools.map(({ metadata }) => metadata.name) }),
    'AccountingFailed',
  );
  if (settings.disruptionPaused)
    return combine(
      listing,
      drift,
      accounting,
      stalled('DisruptionPaused', 'garbage collection is paused; outboard resume lifts that'),
    );
  const inventory: Inventory = { claims, nodes: nodesById, instances };
  const inUse = new Set([...pools.keys(), ...ours.map(({ metadata }) => metadata.labels?.[NODE_POOL])]);
  return combine(
    listing,
    drift,
    accounting,
    await collectClaims(context, inventory, unpaused),
    await attempt(() => collectInstances(context, inventory), 'GarbageCollectionFailed'),
    await collectNodes(context, inventory),
    await attempt(() => cloud.cleanUp?.(inUse) ?? Promise.resolve(), 'GarbageCollectionFailed'),
  );
}

/** What the cloud says. If it cannot be read, drift from the pools is still judged. */
async function readCloud(cloud: CloudProvider, classes: readonly NodeClass[]) {
  let instances: Inventory['instances'] | undefined;
  const typesByClass = new Map<string, InstanceType[]>();
  try {
    instances = new Map((await cloud.list()).map((each) => [each.providerID, each]));
    for (const each of classes) typesByClass.set(classKeyOf(each), await cloud.getInstanceTypes(each));
    return { instances, typesByClass, outcome: done };
  } catch (error) {
    // Garbage collection needs no instance types, and orphaned servers cost money while it waits.
    return { instances, typesByClass, outcome: outcomeOfCall(error, 'ListingFailed') };
  }
}

export const defineSweep = (cloud: CloudProfile, connect: ConnectCloud) =>
  defineClusterOperator(declareSweep(cloud), (context) => reconcile(withCloud(context, connect)));
