import { combine, defineClusterOperator, done, together, type Outcome } from '../../../shared/index.ts';
import { sumOf } from '../../../shared/util/collections.ts';
import { nodeClaims } from '../apis/kinds.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import { withCloud, type ConnectCloud, type WithCloud } from '../cloud/provider.ts';
import { DisruptionCandidates } from '../disruption/candidates.ts';
import { Cluster } from '../scheduling/cluster.ts';
import { withHeadroom } from '../capacity/headroom.ts';
import { batchesOf } from '../scheduling/reservations.ts';
import { readBuffers, reportBuffers } from './buffers.ts';
import { advanceCommands, closeCommands, isClear, replacementsIn } from './commands.ts';
import { declareAutoscaler } from './declaration.ts';
import { disrupt } from './disrupt.ts';
import { report } from './events.ts';
import { IntentLog } from './intent-log.ts';
import { mark } from './mark.ts';
import { publishState } from './metrics.ts';
import { noteMoves } from './moved.ts';
import { listPools, observe } from './observe.ts';
import { placeOrders } from './orders.ts';
import { podsToPlace, provision } from './provision.ts';
import { reportOverlays } from './statuses.ts';
import { steer } from './steer.ts';

async function reconcile(context: WithCloud): Promise<Outcome> {
  const startedMs = context.now();
  // The intent log is read first, so that a successful write to it proves that no other pass has acted since the
  // lists began.
  const reading = IntentLog.read(context.kube);
  const [isServed] = await together([context.kube.isServed(nodeClaims), reading.catch(() => undefined)]);
  // Without the CRD there is no intent log to finish, and we may lack the permission to read one.
  if (!isServed) return done;
  const intentLog = await reading;
  const leftOver = await placeOrders(context, intentLog);
  const pools = await listPools(context);
  if (pools.length === 0 && intentLog.entries.commands.length === 0 && !intentLog.entries.proposal) {
    publishState(context.metrics);
    return leftOver;
  }

  const [{ snapshot, supply, sightings, overlays }, buffers] = await together([
    observe(context, pools),
    readBuffers(context),
  ]);
  // A launch applies the overlays whose status says that they are valid, so that is saved before anything is bought.
  const checked = await reportOverlays(context, overlays);
  await closeCommands(context, intentLog, snapshot);
  const underWay = intentLog.entries.commands;
  const actual = new Cluster({ ...snapshot, disrupting: underWay.flatMap(({ claims }) => claims) });
  const cluster = withHeadroom(
    actual,
    podsToPlace(actual),
    buffers.flatMap(({ placeholders }) => placeholders),
  );
  context.metrics.gauge(
    `karpenter_${context.cloud.id}_hourly_price`,
    sumOf(cluster.stateNodes, ({ listPrice = 0 }) => listPrice),
  );

  await noteMoves(intentLog, cluster);
  const provisioned = await provision(context, intentLog, cluster, sightings, snapshot.nowMs - startedMs);
  const buffered = await reportBuffers(context, buffers, cluster, provisioned.unplaced);
  const steered = await steer(context, batchesOf(cluster, provisioned.placed));
  const disruptable = new DisruptionCandidates(
    cluster,
    new Set([...provisioned.nominated, ...replacementsIn(underWay, cluster)]),
  );
  publishState(context.metrics, disruptable);
  const disrupted = provisioned.busy
    ? { outcome: done, events: [] }
    : await disrupt(context, intentLog, disruptable);
  const marked = await mark(
    context,
    cluster.stateNodes,
    intentLog.entries.commands,
    disruptable.consolidatability,
    snapshot.nowMs,
  );
  const advanced = await advanceCommands(context, underWay, snapshot, (command) =>
    isClear(command, cluster, provisioned.unschedulable),
  );
  await report(context, [...provisioned.events, ...steered.events, ...(disrupted.events ?? [])]);
  return combine(
    leftOver,
    supply,
    checked,
    buffered,
    provisioned.outcome,
    steered.outcome,
    disrupted.outcome,
    marked,
    advanced,
  );
}

export const defineAutoscaler = (cloud: CloudProfile, connect: ConnectCloud) =>
  defineClusterOperator(declareAutoscaler(cloud), (context) => reconcile(withCloud(context, connect)));
