import {
  conditionOf,
  parseResources,
  sumResources,
  type NodeReport,
  type Resources,
} from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { isNodeReady, nodeClaims } from '../apis/kinds.ts';
import { INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import { isStatic } from '../apis/nodepool.ts';
import { heldBy, isPlaceholder } from '../apis/pods.ts';
import { BOUGHT_BECAUSE } from '../apis/purpose.ts';
import type { CommandRecord } from '../autoscaler/intent-log.ts';
import { billOf } from '../cloud/billing.ts';
import type { Blocker } from '../disruption/blocker.ts';
import { isEmpty, type Candidate, type DisruptionCandidates } from '../disruption/candidates.ts';
import { consolidate, isBlocker } from '../disruption/consolidation.ts';
import { decide, describeDecision } from '../disruption/decide.ts';
import { expiryMsOf } from '../disruption/expiry.ts';
import { billedServerOf } from '../disruption/paid-time.ts';
import { launchRecordOf } from '../nodeclaim/launch-record.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { chargedFor } from '../spend/rates.ts';

interface Circumstances {
  commands: readonly CommandRecord[];
  paused: boolean;
  /** Set where there are no server types to plan with: the autoscaler's last word on each claim, by its UID. */
  said?: ReadonlyMap<string | undefined, string | undefined>;
}

type Reason = Pick<Blocker, 'message' | 'untilMs'>;
type Standing = Pick<NodeReport, 'blockers' | 'removal'>;

const loadOf = ({ cpu = 0, memory = 0, pods = 0 }: Resources) => ({ cpu, memory, pods });

export function reportNodes(disruptable: DisruptionCandidates, circumstances: Circumstances): NodeReport[] {
  const { snapshot, stateNodes } = disruptable.cluster;
  const { decision, refusals } = circumstances.said
    ? { decision: undefined, refusals: [] }
    : decide(disruptable);
  const refused = new Map(refusals.map((each) => [each.candidate, each]));

  function standingOf(stateNode: StateNode): Standing {
    const { claim, leaving } = stateNode;
    if (!claim) return { blockers: ['it has no NodeClaim'], removal: 'Outboard never removes it' };
    if (leaving) return leavingOf(stateNode, circumstances);
    const candidate = disruptable.byClaim.get(claim.metadata.name);
    const isNext = candidate && decision?.candidates.includes(candidate);
    if (isNext && decision && !circumstances.paused)
      return {
        blockers: [],
        removal: `now: the autoscaler's next passes would ${describeDecision(decision, snapshot.currency)}`,
      };
    const reasons = [
      ...(circumstances.paused ? [{ message: 'node disruption is paused' }] : []),
      ...(!candidate
        ? [whyNoCandidate(stateNode)]
        : isNext
          ? []
          : reasonsFor(disruptable, candidate, refused.get(candidate), circumstances)),
    ];
    const untilMs = Math.max(...reasons.map((each) => each.untilMs ?? Infinity));
    const expiryMs = expiryMsOf(claim);
    const expiry =
      expiryMs > snapshot.nowMs && expiryMs < untilMs ? `; it expires at ${timestamp(expiryMs)}` : '';
    const when =
      reasons.length === 0
        ? 'soon: nothing keeps it but its turn'
        : untilMs < Infinity
          ? `from ${timestamp(untilMs)}, if nothing else keeps it then`
          : 'not until that changes';
    return { blockers: [...new Set(reasons.map(({ message }) => message))], removal: when + expiry };
  }

  return stateNodes.map((stateNode) => {
    const { name, node, claim, pool, labels, initialized, leaving } = stateNode;
    const server = (claim && chargedFor(claim)) ?? billedServerOf(snapshot, stateNode);
    const bill = server && billOf(server, snapshot.cloud.billing, snapshot.nowMs);
    const pods = stateNode.pods.filter((pod) => !isPlaceholder(pod));
    return {
      name,
      object: claim && `${nodeClaims.kind}//${claim.metadata.name}`,
      pool,
      type: labels[INSTANCE_TYPE],
      zone: labels[ZONE],
      state: leaving
        ? 'leaving'
        : !initialized
          ? 'starting'
          : node && isNodeReady(node)
            ? 'ready'
            : 'not ready',
      requested: loadOf({ ...sumResources(pods.map(heldBy)), pods: pods.length }),
      allocatable: loadOf(parseResources(node?.status?.allocatable ?? claim?.status?.allocatable)),
      hourly: server?.price,
      spent: bill?.total,
      paidUntil: bill && timestamp(bill.paidUntilMs),
      bought: whyBought(stateNode),
      ...standingOf(stateNode),
    };
  });
}

function whyBought({ claim, pool, boughtFor }: StateNode): string {
  if (!claim) return 'not by Outboard';
  const inherited = claim.status?.providerID && !launchRecordOf(claim);
  const origin = inherited
    ? 'by the operator that Outboard replaced'
    : pool
      ? `for pool ${pool}`
      : 'because someone created its NodeClaim';
  return (
    claim.metadata.annotations?.[BOUGHT_BECAUSE] ??
    (boughtFor.length > 0 ? `for ${counted(boughtFor.length, 'pod')}` : origin)
  );
}

function leavingOf({ claim }: StateNode, { commands }: Circumstances): Standing {
  const command = commands.find(({ claims }) => claims.includes(claim?.metadata.name ?? ''));
  const step = ['Drained', 'VolumesDetached']
    .map((type) => conditionOf(claim ?? {}, type))
    .find((each) => each?.status === 'Unknown');
  const awaits = command && command.replacements.length > 0 && !claim?.metadata.deletionTimestamp;
  return {
    blockers: step
      ? [step.message]
      : awaits
        ? [`it waits for ${command.replacements.join(', ')} to start`]
        : [],
    removal: `under way${command ? `: ${command.words}` : ''}`,
  };
}

function whyNoCandidate({ claim, pool, initialized }: StateNode): Reason {
  if (!initialized)
    return {
      message: `it is still starting: ${conditionOf(claim ?? {}, 'Ready')?.message || 'its Node is not ready'}`,
    };
  return {
    message: pool
      ? `it or its pool ${pool} is paused, has an unknown field, or has just been edited`
      : 'it belongs to no pool; delete its NodeClaim to remove it',
  };
}

/** Everything that keeps the node. The search for a saving stops at the first that it finds, so it may not have come here. */
function reasonsFor(
  disruptable: DisruptionCandidates,
  candidate: Candidate,
  refusal: Reason | undefined,
  { said }: Circumstances,
): Reason[] {
  const { stateNode, pool, claim, blockers } = candidate;
  const { consolidateAfter, consolidationPolicy } = pool.spec.disruption;
  const { fromMs = 0 } = disruptable.consolidatability.get(stateNode) ?? {};
  const isBusy = !isEmpty(candidate);
  const known = [
    ...blockers,
    disruptable.isNominated(stateNode) && { message: 'pending pods are planned for it' },
    isStatic(pool) && { message: `its pool is static, with ${counted(pool.spec.replicas ?? 0, 'replica')}` },
    consolidateAfter === 'Never' && { message: 'its pool has consolidateAfter: Never' },
    disruptable.hasRecentPodChanges(stateNode) && {
      message: `its pods changed within consolidateAfter, ${consolidateAfter}`,
      untilMs: fromMs,
    },
    isBusy &&
      consolidationPolicy === 'WhenEmpty' && {
        message: `it runs ${counted(candidate.pods.length, 'pod')}, and its pool removes only empty nodes`,
      },
    isBusy && !!stateNode.keptBecause && { message: stateNode.keptBecause },
    refusal,
  ].filter((each) => typeof each === 'object');
  if (known.length > 0) return known;
  if (said)
    return [
      { message: said.get(claim.metadata.uid) ?? 'the autoscaler has given no reason in the last hour' },
    ];
  const result = isBusy ? consolidate(disruptable, [candidate]) : undefined;
  const blocker =
    result && isBlocker(result)
      ? result
      : disruptable.budgets.blockerOf(candidate, isBusy ? 'Underutilized' : 'Empty');
  return blocker ? [blocker] : [];
}
