import {
  kinds,
  together,
  type Capacity,
  type CapacityQuestion,
  type CapacityReporter,
  type Usage,
} from '../../../shared/index.ts';
import { nodeClaims, type NodeClaim } from '../apis/kinds.ts';
import type { NodePool } from '../apis/nodepool.ts';
import { readBuffers } from '../autoscaler/buffers.ts';
import { replacementsIn } from '../autoscaler/commands.ts';
import { IntentLog } from '../autoscaler/intent-log.ts';
import { listPools, observe } from '../autoscaler/observe.ts';
import { podsToPlace } from '../autoscaler/provision.ts';
import { withHeadroom } from '../capacity/headroom.ts';
import { supports } from '../cloud/profile.ts';
import { withCloud, type ConnectCloud, type WithCloud } from '../cloud/provider.ts';
import { DisruptionCandidates } from '../disruption/candidates.ts';
import { Cluster } from '../scheduling/cluster.ts';
import { plan } from '../scheduling/plan.ts';
import { chargedFor } from '../spend/rates.ts';
import { readSpend } from '../spend/record.ts';
import { usageOf, type Past } from '../spend/usage.ts';
import { reportNodes } from './nodes.ts';
import { reportPods } from './pods.ts';

function usageIn(
  { cloud, now }: WithCloud,
  claims: readonly NodeClaim[],
  pools: readonly NodePool[],
  past: Past,
): Usage {
  const servers = claims
    .filter(({ spec }) => supports(cloud, spec.nodeClassRef))
    .flatMap((claim) => chargedFor(claim) ?? []);
  return usageOf(
    servers,
    past,
    { billing: cloud.billing, nowMs: now() },
    pools.map(({ metadata }) => metadata.name),
  );
}

async function usage(context: WithCloud): Promise<Usage | undefined> {
  const [claims, pools, past] = await together([
    context.kube.listIfServed(nodeClaims),
    listPools(context),
    readSpend(context, context.cloud),
  ]);
  return claims && usageIn(context, claims, pools, past);
}

/** Works out what the autoscaler's next pass would, from the same reads and the same code. */
async function capacity(context: WithCloud, question: CapacityQuestion): Promise<Capacity | undefined> {
  const { kube, cloud, settings } = context;
  if (!(await kube.isServed(nodeClaims))) return undefined;
  const [intentLog, pools, past, buffers] = await together([
    IntentLog.read(kube),
    listPools(context),
    readSpend(context, cloud),
    readBuffers(context),
  ]);
  const { snapshot, supply } = await observe(context, pools);
  const { commands } = intentLog.entries;
  const actual = new Cluster({ ...snapshot, disrupting: commands.flatMap(({ claims }) => claims) });
  const cluster = withHeadroom(
    actual,
    podsToPlace(actual),
    buffers.flatMap(({ placeholders }) => placeholders),
  );
  const planned = plan(cluster, { pods: podsToPlace(cluster) });
  const disruptable = new DisruptionCandidates(
    cluster,
    new Set([...planned.placed.keys(), ...replacementsIn(commands, cluster)]),
  );
  const said = supply.type === 'done' ? undefined : await lastEvents(context);
  return {
    usage: usageIn(context, snapshot.claims, pools, past),
    nodes: reportNodes(disruptable, { commands, paused: !!settings.disruptionPaused, said }),
    ...reportPods(cluster, planned, question, said),
    notes: [
      ...(supply.type === 'done'
        ? []
        : [
            `${cloud.name}'s server types cannot be read from here, so reasons come from the autoscaler's last Events: ${supply.message}`,
          ]),
      ...(past.forbidden
        ? ['Servers that have been removed are not counted, since the record of spend may not be read.']
        : []),
    ],
  };
}

/** By the UID of its object: the message of the last Event that gives a reason. */
async function lastEvents({ kube }: WithCloud): Promise<Map<string | undefined, string | undefined>> {
  const events = await kube.list(kinds.events, { fieldSelector: 'source=outboard' }).catch(() => []);
  return new Map(
    events
      .filter(({ reason = '' }) =>
        /^(FailedScheduling|Nominated|DisruptionBlocked|Unconsolidatable|KeptForPaidHour)$/.test(reason),
      )
      .sort((a, b) => Date.parse(a.lastTimestamp ?? '') - Date.parse(b.lastTimestamp ?? ''))
      .map(({ involvedObject, message }) => [involvedObject.uid, message]),
  );
}

export const capacityReporter = (connect: ConnectCloud): CapacityReporter => ({
  usage: (context) => usage(withCloud(context, connect)),
  capacity: (context, question) => capacity(withCloud(context, connect), question),
});
