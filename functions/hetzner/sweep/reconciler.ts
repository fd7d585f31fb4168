import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/types.ts';
import { combine, done, stalled, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { PAUSED } from '../../../shared/runtime/object-pass.ts';
import { defineClusterOperator } from '../../../shared/runtime/operator.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { attempt, together } from '../../../shared/runtime/stop.ts';
import { Hetzner } from '../api/client.ts';
import { outcomeOfCall } from '../api/errors.ts';
import { learn, learnedFor, serverTypesOf } from '../catalogue.ts';
import {
  isHetznerClass,
  nodeClaims,
  nodeClasses,
  type Node,
  type NodeClaim,
  type NodeClass,
} from '../kinds.ts';
import { INSTANCE_TYPE, NODE_POOL } from '../labels.ts';
import { reportedBy } from '../node-claim/register.ts';
import { nodePools } from '../node-pool/schema.ts';
import { removeEmptyGroups } from '../placement.ts';
import { listServers, providerIdOf } from '../servers.ts';
import { sweep } from './declaration.ts';
import { collectClaims, collectNodes, collectServers, type Inventory } from './garbage.ts';
import { markDrift } from './mark-drift.ts';

const byName = <T extends KubeObject>(objects: readonly T[]) =>
  new Map<string | undefined, T>(objects.map((each) => [each.metadata.name, each]));

const withoutBulk = ({ status, ...node }: Node): Node => ({
  ...node,
  status: { conditions: status?.conditions, allocatable: status?.allocatable },
});

async function reconcile(context: Context): Promise<Outcome> {
  const { kube, settings } = context;
  const [claims, classList, poolList = []] = await together([
    kube.listIfServed(nodeClaims),
    kube.listIfServed(nodeClasses),
    kube.listIfServed(nodePools),
  ]);
  // Without the CRD there are no claims to be seen, which must not make every server an orphan.
  if (!claims || !classList) return done;
  const ours = claims.filter(({ spec }) => isHetznerClass(spec.nodeClassRef));
  if (!settings.hetzner.token && ours.length + classList.length === 0) return done;
  const nodeList = await kube.list(nodes, { keep: withoutBulk });
  const unpaused = ours.filter(({ metadata }) => metadata.annotations?.[PAUSED] !== 'true');
  const [classes, pools] = [byName(classList), byName(poolList)];
  const nodesById = new Map(nodeList.map((node) => [node.spec?.providerID, node]));

  const hetzner = new Hetzner(context, 'routine');
  const { servers, serverTypes, outcome: listing } = await survey(hetzner);

  const drift = await attempt(async () => {
    const launched = unpaused.filter(
      ({ metadata, status }) => status?.providerID && !metadata.deletionTimestamp,
    );
    let outcome = done;
    for (const claim of launched) {
      const marked = await markDrift(context, claim, {
        nowMs: context.now(),
        pool: pools.get(claim.metadata.labels?.[NODE_POOL]),
        nodeClass: classes.get(claim.spec.nodeClassRef.name),
        server: servers?.get(claim.status?.providerID ?? ''),
        serverTypes,
      });
      if (marked === 'stale')
        outcome = wait(2 * SECOND, 'Conflict', 'a claim changed during the sweep', MINUTE);
    }
    return outcome;
  }, 'DriftCheckFailed');
  for (const nodeClass of classList) await relearn(context, nodeClass, ours, nodesById);

  // A failed or partial listing deletes nothing.
  if (!servers) return combine(listing, drift);
  if (settings.disruptionPaused)
    return combine(
      listing,
      drift,
      stalled('DisruptionPaused', 'garbage collection is paused; outboard resume lifts that'),
    );
  const inventory: Inventory = { claims, nodes: nodesById, servers };
  const inUse = new Set([...pools.keys(), ...ours.map(({ metadata }) => metadata.labels?.[NODE_POOL])]);
  return combine(
    listing,
    drift,
    await collectClaims(hetzner, inventory, unpaused),
    await attempt(() => collectServers(hetzner, inventory), 'GarbageCollectionFailed'),
    await collectNodes(hetzner, inventory),
    await attempt(() => removeEmptyGroups(hetzner, inUse), 'GarbageCollectionFailed'),
  );
}

/** Hetzner's side. Without it, drift from the pools can still be judged. */
async function survey(hetzner: Hetzner) {
  let servers: Inventory['servers'] | undefined;
  try {
    servers = new Map((await listServers(hetzner)).map((each) => [providerIdOf(each), each]));
    return { servers, serverTypes: await serverTypesOf(hetzner), outcome: done };
  } catch (error) {
    // Garbage collection needs no catalogue, and orphans bill while it waits.
    return { servers, outcome: outcomeOfCall(error, 'ListingFailed') };
  }
}

/** Fills in what running Nodes report, after a takeover, an edit of the class or the loss of the table. */
async function relearn(
  context: Context,
  nodeClass: NodeClass,
  claims: NodeClaim[],
  nodesById: Inventory['nodes'],
) {
  const known = await learnedFor(context, nodeClass);
  const reports = claims.flatMap((claim) => {
    const [type, node] = [claim.metadata.labels?.[INSTANCE_TYPE], nodesById.get(claim.status?.providerID)];
    const counts = claim.spec.nodeClassRef.name === nodeClass.metadata.name && isTrue(claim, 'Registered');
    return counts && type && node && !known[type] ? [[type, reportedBy(node)] as const] : [];
  });
  if (reports.length > 0) await learn(context, nodeClass, Object.fromEntries(reports));
}

export const sweepOperator = defineClusterOperator(sweep, reconcile);
