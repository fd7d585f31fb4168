import {
  combine,
  done,
  emitEvent,
  isTrue,
  kinds,
  MINUTE,
  SECOND,
  wait,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { isNodeReady, nodeClaims, type Node, type NodeClaim } from '../apis/kinds.ts';
import { TERMINATION_FINALIZER } from '../apis/labels.ts';
import { deleteInstance, ignoreGone, outcomeOfCall } from '../cloud/errors.ts';
import type { Instance, WithCloud } from '../cloud/provider.ts';
import { attachedVolumes, drain, removeNode } from '../nodeclaim/drain.ts';
import { recordEnd } from '../spend/record.ts';
import { chargedAs } from './accounting.ts';
import { admit } from './approval.ts';

const YOUNGEST_ORPHAN_MS = 5 * MINUTE;

/** The claims, of every provider, were read before the servers. */
export interface Inventory {
  claims: readonly NodeClaim[];
  nodes: ReadonlyMap<string | undefined, Node>;
  instances: ReadonlyMap<string, Instance>;
}

/** Runs the step for each item, so that one that fails does not hold up the rest. */
async function forEach<T>(items: Iterable<T>, step: (item: T) => Promise<Outcome | void>): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  for (const item of items) {
    const outcome = await step(item).catch((error: unknown) =>
      outcomeOfCall(error, 'GarbageCollectionFailed'),
    );
    outcomes.push(outcome ?? done);
  }
  return combine(...outcomes);
}

/** A listing can skip a server, so absence from it is confirmed by ID. */
const isGone = async (context: WithCloud, { instances }: Inventory, providerID: string): Promise<boolean> =>
  !instances.has(providerID) && !(await context.cloud.get(providerID).catch(ignoreGone));

export function collectClaims(context: WithCloud, inventory: Inventory, ours: readonly NodeClaim[]) {
  return forEach(ours, async (claim) => {
    const providerID = claim.status?.providerID;
    if (!providerID || !isTrue(claim, 'Registered') || claim.metadata.deletionTimestamp) return;
    const node = inventory.nodes.get(providerID);
    if ((node && isNodeReady(node)) || !(await isGone(context, inventory, providerID))) return;
    const message = 'its server no longer exists';
    await context.kube.delete(nodeClaims, claim, {
      words: `delete NodeClaim ${claim.metadata.name}: ${message}`,
    });
    await emitEvent(context, claim, { type: 'Warning', reason: 'ServerNotFound', message });
  });
}

/** Nodes that only our finalizer keeps, once their claim and their server have both gone. */
export function collectNodes(context: WithCloud, inventory: Inventory): Promise<Outcome> {
  const claimed = new Set(inventory.claims.map(({ status }) => status?.providerID));
  return forEach(inventory.nodes, async ([providerID, node]) => {
    if (!providerID?.startsWith(context.cloud.providerIdPrefix) || claimed.has(providerID)) return;
    const { finalizers, deletionTimestamp } = node.metadata;
    if (!finalizers?.includes(TERMINATION_FINALIZER) || (isNodeReady(node) && !deletionTimestamp)) return;
    if (await isGone(context, inventory, providerID)) await removeNode(context, node);
  });
}

export function orphansAmong(
  instances: readonly Instance[],
  claims: readonly NodeClaim[],
  nowMs: number,
): Instance[] {
  const ids = new Set(claims.map(({ status }) => status?.providerID));
  const names = new Set<string | undefined>(claims.map(({ metadata }) => metadata.name));
  return instances.filter(
    (instance) =>
      !ids.has(instance.providerID) &&
      !names.has(instance.claimName) &&
      nowMs - instance.createdAtMs > YOUNGEST_ORPHAN_MS,
  );
}

export async function collectInstances(context: WithCloud, inventory: Inventory): Promise<Outcome> {
  const instances = [...inventory.instances.values()];
  const suspects = orphansAmong(instances, inventory.claims, context.now());
  // Only claims read after the servers can show that a server has none.
  const orphans =
    suspects.length > 0 ? orphansAmong(suspects, await context.kube.list(nodeClaims), context.now()) : [];
  const { admitted, outcome } = await admit(context, instances, orphans);
  const removals = await forEach(admitted, (instance) =>
    removeOrphan(context, instance, inventory.nodes.get(instance.providerID)),
  );
  return combine(outcome, removals);
}

async function removeOrphan(
  context: WithCloud,
  instance: Instance,
  node: Node | undefined,
): Promise<Outcome> {
  const again = (message: string) => wait(10 * SECOND, 'CollectingGarbage', message, 2 * MINUTE);
  if (node && !instance.deleting) {
    const { remaining, obstacle, onNode } = await drain(context, node, Infinity);
    if (remaining.length > 0 || (await attachedVolumes(context, node, onNode)).length > 0)
      return again(`draining ${instance.name}, which has no NodeClaim${obstacle ? `: ${obstacle}` : ''}`);
    await deleteWithFinalizer(context, node);
  }
  const gone = await deleteInstance(context.cloud, instance);
  const server = chargedAs(instance, '', await context.cloud.currency());
  if (server) await recordEnd(context, context.cloud, { ...server, endedMs: context.now() });
  if (gone && node) await removeNode(context, node);
  return gone ? done : again(`${context.cloud.name} is deleting ${instance.name}`);
}

/** Leaves the Node deleted but held by our finalizer, so that `collectNodes` finds it whenever the server goes. */
async function deleteWithFinalizer({ kube }: Context, node: Node): Promise<void> {
  const { name, uid } = node.metadata;
  const latest = await kube.get(kinds.nodes, name);
  if (latest?.metadata.uid !== uid || latest.metadata.deletionTimestamp) return;
  const finalizers = [...new Set([...(latest.metadata.finalizers ?? []), TERMINATION_FINALIZER])];
  await kube.patch(
    kinds.nodes,
    latest,
    { metadata: { finalizers } },
    { words: `hold Node ${name} until its server is gone` },
  );
  await kube.delete(kinds.nodes, latest);
}
