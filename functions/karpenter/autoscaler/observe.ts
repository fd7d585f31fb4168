import { conditionOf, kinds, PAUSED, together, type Context, type Outcome } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { nodeClaims } from '../apis/kinds.ts';
import { nodeOverlays } from '../apis/node-overlay.ts';
import { POOL_HASH, poolHash } from '../apis/nodepool-hash.ts';
import { nodePools, spec, type NodePool } from '../apis/nodepool.ts';
import { listOptional } from '../apis/optional-kinds.ts';
import type { Pod } from '../apis/pods.ts';
import { overlaysOf, withOverlays, withoutConflicts, type Overlay } from '../cloud/overlays.ts';
import { classKey, supports, type CloudProfile } from '../cloud/profile.ts';
import type { InstanceType, WithCloud } from '../cloud/provider.ts';
import { coversAll, type SpentQuota } from '../cloud/shortages.ts';
import { barredIn } from '../feedback/backoffs.ts';
import { learnLabels, storedSamples } from '../feedback/label-samples.ts';
import { readSightings, refusedAmong, type Sightings } from '../feedback/refusals.ts';
import { WASTED_PURCHASES } from '../nodepool/backoff.ts';
import { backoffOf, registrationsOf } from '../nodepool/registrations.ts';
import { poolLabelsOf } from '../scheduling/nodeclaim-template.ts';
import type { PoolState, Snapshot, Storage } from '../scheduling/snapshot.ts';
import { claimNamesOf } from '../scheduling/volumes.ts';
import { spentQuotas } from './quota.ts';
import { readSupply, typesByClass } from './supply.ts';
import { trimDaemonSet, trimNode, trimPod, trimStorageClass, trimVolume } from './trim.ts';

export async function listPools({ kube, cloud }: WithCloud): Promise<NodePool[]> {
  return ((await kube.listIfServed(nodePools)) ?? []).flatMap((pool) => {
    const { data } = spec.safeParse(pool.spec);
    return data && supports(cloud, data.template.spec.nodeClassRef) ? [{ ...pool, spec: data }] : [];
  });
}

/** Reads the cluster. Without the cloud's instance types nothing is bought, but what has been begun goes on. */
export async function observe(
  context: WithCloud,
  pools: readonly NodePool[],
): Promise<{ snapshot: Snapshot; supply: Outcome; sightings: Sightings; overlays: Overlay[] }> {
  const { kube, cloud } = context;
  const [allClaims, nodes, pods, daemonSets, disruptionBudgets, volumes, supply, stored, given] =
    await together([
      kube.list(nodeClaims),
      kube.list(kinds.nodes, { keep: trimNode }),
      kube.list(kinds.pods, { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed', keep: trimPod }),
      kube.list(kinds.daemonSets, { keep: trimDaemonSet }),
      kube.list(kinds.podDisruptionBudgets),
      // A local volume keeps its node even while no pod mounts it.
      kube.list(kinds.persistentVolumes, { keep: trimVolume }),
      readSupply(context, pools),
      inParallel(pools, (pool) => storedSamples(context, pool)),
      listOptional(kube, nodeOverlays),
    ]);
  const [storage, namespaces, sightings] = await together([
    volumes.length > 0 || pods.some((pod) => claimNamesOf(pod).length > 0)
      ? listStorage(context, volumes)
      : undefined,
    pods.some(selectsNamespaces) ? kube.list(kinds.namespaces, { metadataOnly: true }) : undefined,
    readSightings(context, pods),
  ]);
  const nowMs = context.now();
  const claims = allClaims.filter((claim) => supports(cloud, claim.spec.nodeClassRef));
  const known = supply.shortages?.quotas ?? [];
  const spent = spentQuotas(known, claims, nowMs);
  const types = await typesByClass(context, supply, { claims, nodes, spent });
  const typesOf = (pool: NodePool) => types.get(classKey(pool.spec.template.spec.nodeClassRef));
  const catalogueOf = (pool: NodePool, types = typesOf(pool) ?? []) => ({
    types,
    labels: cloud.labels.normalize(poolLabelsOf(pool)),
  });
  const overlays = withoutConflicts(
    overlaysOf(given),
    pools.map((pool) => catalogueOf(pool)),
    cloud.labels,
  );
  const overlaid = (pool: NodePool, plain: InstanceType[] | undefined) =>
    plain && withOverlays(catalogueOf(pool, plain), overlays, cloud.labels);
  const states = await together(
    pools.map(async (pool, index) => ({
      ...stateOf(pool, overlaid(pool, typesOf(pool)), spent.find(coversAll), nowMs, cloud),
      priceList: overlaid(pool, supply.priceList),
      barred: barredIn(pool, claims, nowMs),
      labelSamples: await learnLabels(context, pool, stored[index] ?? [], { claims, nodes, cloud, nowMs }),
    })),
  );
  const snapshot = {
    nowMs,
    pools: states,
    claims,
    nodes,
    pods,
    refused: refusedAmong(pods, sightings, nowMs),
    daemonSets,
    disruptionBudgets,
    namespaces,
    storage,
    priceList: supply.priceList,
    maxHourlyPrice: cloud.options.maxHourlyPrice,
    keepPaidHour: cloud.options.keepPaidHour,
    ignorePreferences: cloud.options.preferencePolicy === 'Ignore',
    cloud,
    currency: supply.currency,
    quotas: spent,
    quotaSpent: spent[0]?.message,
    quotaRefusedAtMs: known.at(-1)?.refusedAtMs,
  };
  return { snapshot, supply: supply.outcome, sightings, overlays };
}

const selectsNamespaces = ({ spec }: Pod): boolean =>
  !!spec?.affinity && JSON.stringify(spec.affinity).includes('"namespaceSelector"');

async function listStorage({ kube }: Context, volumes: Storage['volumes']): Promise<Storage> {
  const [claims, classes, csiNodes] = await together([
    kube.list(kinds.persistentVolumeClaims),
    kube.list(kinds.storageClasses, { keep: trimStorageClass }),
    kube.list(kinds.csiNodes),
  ]);
  return { claims, volumes, classes, csiNodes };
}

function stateOf(
  pool: NodePool,
  types: readonly InstanceType[] | undefined,
  quota: SpentQuota | undefined,
  nowMs: number,
  cloud: CloudProfile,
): PoolState {
  const registrations = registrationsOf(pool);
  const { untilMs } = backoffOf(registrations);
  const closed =
    unreadiness(pool) ??
    (untilMs > nowMs
      ? `is backing off after ${registrations.failuresInARow} failed registrations in a row`
      : undefined) ??
    (quota && `waits for the project's spent quota: ${quota.message}`) ??
    (types ? undefined : `cannot read ${cloud.name}'s server types`);
  return {
    pool,
    types: types ?? [],
    closed,
    unchecked: closed === UNCHECKED,
    retryingAfterBackoff: untilMs > 0,
  };
}

function unreadiness(pool: NodePool): string | undefined {
  const { annotations, deletionTimestamp, generation } = pool.metadata;
  if (deletionTimestamp) return 'is being deleted';
  if (annotations?.[PAUSED] === 'true') return 'is paused';
  const ready = conditionOf(pool, 'Ready');
  // A backoff is judged from the pool's records, since it holds only for a time and for some pods.
  if (ready && ready.status !== 'True' && ready.reason !== WASTED_PURCHASES)
    return `is not Ready (${ready.reason})`;
  // A claim with a newer hash than its pool's annotation would be taken for drifted.
  const checked =
    ready?.observedGeneration === generation && annotations?.[POOL_HASH] === poolHash(pool.spec);
  return checked ? undefined : UNCHECKED;
}

/** The state of a pool after an edit, until the pool's own function has validated it. */
export const UNCHECKED = 'has not been checked since its last edit';
