import * as kinds from '../../../shared/kube/kinds.ts';
import { done, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { PAUSED } from '../../../shared/runtime/object-pass.ts';
import { conditionOf } from '../../../shared/runtime/status.ts';
import { attempt, together } from '../../../shared/runtime/stop.ts';
import { Hetzner } from '../api/client.ts';
import { serverTypesOf } from '../catalogue.ts';
import { instanceTypesFor, instanceTypesOf, type InstanceType } from '../instance-types.ts';
import { isHetznerClass, nodeClaims, nodeClasses } from '../kinds.ts';
import { POOL_HASH, poolHash } from '../node-pool/hash.ts';
import { backoffUntilMs, registrationsOf } from '../node-pool/registrations.ts';
import { nodePools, spec, type NodePool } from '../node-pool/schema.ts';
import type { PoolState, Snapshot } from '../planner/snapshot.ts';
import { claimNamesOf } from '../planner/volumes.ts';
import type { Pod } from '../pods.ts';
import { trimDaemonSet, trimNode, trimPod, trimStorageClass, trimVolume } from './trim.ts';

export async function listPools({ kube }: Context): Promise<NodePool[]> {
  return ((await kube.listIfServed(nodePools)) ?? []).flatMap((pool) => {
    const { data } = spec.safeParse(pool.spec);
    return data && isHetznerClass(data.template.spec.nodeClassRef) ? [{ ...pool, spec: data }] : [];
  });
}

/** Reads the cluster. Without Hetzner's catalogue nothing is bought, but what has been begun goes on. */
export async function observe(
  context: Context,
  pools: readonly NodePool[],
): Promise<{ snapshot: Snapshot; supply: Outcome }> {
  const { kube } = context;
  const [claims, nodes, pods, daemonSets, disruptionBudgets, supply] = await together([
    kube.list(nodeClaims),
    kube.list(kinds.nodes, { keep: trimNode }),
    kube.list(kinds.pods, { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed', keep: trimPod }),
    kube.list(kinds.daemonSets, { keep: trimDaemonSet }),
    kube.list(kinds.podDisruptionBudgets),
    readSupply(context, pools),
  ]);
  const [storage, namespaces] = await together([
    pods.some((pod) => claimNamesOf(pod).length > 0) ? listStorage(context) : undefined,
    pods.some(selectsNamespaces) ? kube.list(kinds.namespaces, { metadataOnly: true }) : undefined,
  ]);
  const nowMs = context.now();
  const snapshot = {
    nowMs,
    pools: pools.map((pool) =>
      stateOf(pool, supply.byClass.get(pool.spec.template.spec.nodeClassRef.name), nowMs),
    ),
    claims: claims.filter((claim) => isHetznerClass(claim.spec.nodeClassRef)),
    nodes,
    pods,
    daemonSets,
    disruptionBudgets,
    namespaces,
    storage,
    priceList: supply.priceList,
    maxHourlyPrice: context.settings.hetzner.maxHourlyPrice,
  };
  return { snapshot, supply: supply.outcome };
}

const selectsNamespaces = ({ spec }: Pod): boolean =>
  !!spec?.affinity && JSON.stringify(spec.affinity).includes('"namespaceSelector"');

async function listStorage({ kube }: Context): Promise<Snapshot['storage']> {
  const [claims, volumes, classes, csiNodes] = await together([
    kube.list(kinds.persistentVolumeClaims),
    kube.list(kinds.persistentVolumes, { keep: trimVolume }),
    kube.list(kinds.storageClasses, { keep: trimStorageClass }),
    kube.list(kinds.csiNodes),
  ]);
  return { claims, volumes, classes, csiNodes };
}

async function readSupply(context: Context, pools: readonly NodePool[]) {
  const byClass = new Map<string, InstanceType[]>();
  let priceList: InstanceType[] | undefined;
  const used = new Set(pools.map((pool) => pool.spec.template.spec.nodeClassRef.name));
  const classes = (await context.kube.list(nodeClasses)).filter(({ metadata }) => used.has(metadata.name));
  if (classes.length === 0) return { byClass, priceList, outcome: done };
  const outcome = await attempt(async () => {
    const hetzner = new Hetzner(context, 'urgent');
    priceList = instanceTypesOf(await serverTypesOf(hetzner), { nowMs: context.now(), reserve: {} });
    for (const each of classes)
      byClass.set(each.metadata.name, await instanceTypesFor(context, each, hetzner));
  }, 'ServerTypesUnknown');
  return { byClass, priceList, outcome };
}

function stateOf(pool: NodePool, types: InstanceType[] | undefined, nowMs: number): PoolState {
  const registrations = registrationsOf(pool);
  const untilMs = backoffUntilMs(registrations);
  const closed =
    unreadiness(pool) ??
    (untilMs > nowMs
      ? `is backing off after ${registrations.failuresInARow} failed registrations in a row`
      : undefined) ??
    (types ? undefined : "cannot read Hetzner's server types");
  return { pool, types: types ?? [], closed, onProbation: untilMs > 0 };
}

function unreadiness(pool: NodePool): string | undefined {
  const { annotations, deletionTimestamp, generation } = pool.metadata;
  if (deletionTimestamp) return 'is being deleted';
  if (annotations?.[PAUSED] === 'true') return 'is paused';
  const ready = conditionOf(pool, 'Ready');
  if (ready && ready.status !== 'True') return `is not Ready (${ready.reason})`;
  // A claim stamped ahead of its pool would be taken for drifted.
  const checked =
    ready?.observedGeneration === generation && annotations?.[POOL_HASH] === poolHash(pool.spec);
  return checked ? undefined : UNCHECKED;
}

/** A pool is so for a moment after each edit. */
export const UNCHECKED = 'has not been checked since its last edit';
