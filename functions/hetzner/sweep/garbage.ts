import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { emitEvent } from '../../../shared/runtime/events.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import type { Hetzner } from '../api/client.ts';
import { outcomeOfCall } from '../api/errors.ts';
import type { Server } from '../api/schemas.ts';
import { attachedVolumes, drain, removeNode } from '../drain.ts';
import { isNodeReady, nodeClaims, type Node, type NodeClaim } from '../kinds.ts';
import { TERMINATION_FINALIZER } from '../labels.ts';
import { CLAIM } from '../server-labels.ts';
import { deleteServer, getServer, providerIdOf, serverIdOf } from '../servers.ts';
import { admit } from './brake.ts';

const YOUNGEST_ORPHAN_MS = 5 * MINUTE;

/** The claims, of every provider, were read before the servers. */
export interface Inventory {
  claims: readonly NodeClaim[];
  nodes: ReadonlyMap<string | undefined, Node>;
  servers: ReadonlyMap<string, Server>;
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
const isGone = async (hetzner: Hetzner, { servers }: Inventory, providerID: string): Promise<boolean> =>
  !servers.has(providerID) && !(await getServer(hetzner, serverIdOf(providerID)));

export function collectClaims(hetzner: Hetzner, inventory: Inventory, ours: readonly NodeClaim[]) {
  const { context } = hetzner;
  return forEach(ours, async (claim) => {
    const providerID = claim.status?.providerID;
    if (!providerID || !isTrue(claim, 'Registered') || claim.metadata.deletionTimestamp) return;
    const node = inventory.nodes.get(providerID);
    if ((node && isNodeReady(node)) || !(await isGone(hetzner, inventory, providerID))) return;
    const message = 'its server no longer exists';
    await context.kube.delete(nodeClaims, claim, {
      words: `delete NodeClaim ${claim.metadata.name}: ${message}`,
    });
    await emitEvent(context, claim, { type: 'Warning', reason: 'ServerNotFound', message });
  });
}

/** Nodes that only our finalizer keeps, once their claim and their server have both gone. */
export function collectNodes(hetzner: Hetzner, inventory: Inventory): Promise<Outcome> {
  const claimed = new Set(inventory.claims.map(({ status }) => status?.providerID));
  return forEach(inventory.nodes, async ([providerID, node]) => {
    if (!providerID?.startsWith('hcloud://') || claimed.has(providerID)) return;
    const { finalizers, deletionTimestamp } = node.metadata;
    if (!finalizers?.includes(TERMINATION_FINALIZER) || (isNodeReady(node) && !deletionTimestamp)) return;
    if (await isGone(hetzner, inventory, providerID)) await removeNode(hetzner.context, node);
  });
}

export function orphansAmong(
  servers: readonly Server[],
  claims: readonly NodeClaim[],
  nowMs: number,
): Server[] {
  const ids = new Set(claims.map(({ status }) => status?.providerID));
  const names = new Set<string | undefined>(claims.map(({ metadata }) => metadata.name));
  return servers.filter(
    (server) =>
      !ids.has(providerIdOf(server)) &&
      !names.has(server.labels[CLAIM]) &&
      nowMs - Date.parse(server.created) > YOUNGEST_ORPHAN_MS,
  );
}

export async function collectServers(hetzner: Hetzner, inventory: Inventory): Promise<Outcome> {
  const { context } = hetzner;
  const servers = [...inventory.servers.values()];
  const suspects = orphansAmong(servers, inventory.claims, context.now());
  // Only claims read after the servers can show that a server has none.
  const orphans =
    suspects.length > 0 ? orphansAmong(suspects, await context.kube.list(nodeClaims), context.now()) : [];
  const { admitted, outcome } = await admit(context, servers, orphans);
  const removals = await forEach(admitted, (server) =>
    removeOrphan(hetzner, server, inventory.nodes.get(providerIdOf(server))),
  );
  // The plea for approval must not be hidden behind a wait. The schedule brings the next pass.
  return outcome.type === 'stalled' && removals.type === 'wait' ? outcome : combine(outcome, removals);
}

async function removeOrphan(hetzner: Hetzner, server: Server, node: Node | undefined): Promise<Outcome> {
  const { context } = hetzner;
  const again = (message: string) => wait(10 * SECOND, 'CollectingGarbage', message, 2 * MINUTE);
  if (node && server.status !== 'deleting') {
    const { remaining, obstacle, onNode } = await drain(context, node, Infinity);
    if (remaining.length > 0 || (await attachedVolumes(context, node, onNode)).length > 0)
      return again(`draining ${server.name}, which has no NodeClaim${obstacle ? `: ${obstacle}` : ''}`);
    await condemn(context, node);
  }
  const gone = await deleteServer(hetzner, server);
  if (gone && node) await removeNode(context, node);
  return gone ? done : again(`Hetzner is deleting ${server.name}`);
}

/** Leaves the Node deleted but held by our finalizer, so that `collectNodes` finds it whenever the server goes. */
async function condemn({ kube }: Context, node: Node): Promise<void> {
  const { name, uid } = node.metadata;
  const latest = await kube.get(nodes, name);
  if (latest?.metadata.uid !== uid || latest.metadata.deletionTimestamp) return;
  const finalizers = [...new Set([...(latest.metadata.finalizers ?? []), TERMINATION_FINALIZER])];
  await kube.patch(
    nodes,
    latest,
    { metadata: { finalizers } },
    { words: `hold Node ${name} until its server is gone` },
  );
  await kube.delete(nodes, latest);
}
