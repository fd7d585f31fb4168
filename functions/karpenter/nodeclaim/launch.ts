import {
  combine,
  conditionOf,
  formatResources,
  isTrue,
  MINUTE,
  parseResources,
  SECOND,
  Stop,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { QUOTA_EXCEEDED, setTrue } from '../apis/conditions.ts';
import type { NodeClass } from '../apis/kinds.ts';
import { NODE_POOL, ZONE } from '../apis/labels.ts';
import { NodeClassNotReadyError, outcomeOfCall } from '../cloud/errors.ts';
import { acceptedOverlays } from '../cloud/overlays.ts';
import { getNodeClass } from '../cloud/node-class.ts';
import { coversAll, QUOTA_HOLD_MS, shortagesOf } from '../cloud/shortages.ts';
import { recordRegistration } from '../nodepool/registrations.ts';
import { rateAnnotations } from '../spend/rates.ts';
import { adopt, awaitQuota, buy, TerminalLaunchError, type Bought } from './buy.ts';
import { launchAnnotation, launchRecordOf } from './launch-record.ts';
import { BOOT_POLL_MS, deleteClaim, NO_NODE_YET, sinceMs, type Pass } from './steps.ts';

const LAUNCH_TIMEOUT_MS = 5 * MINUTE;

/** Gets the claim its server, or deletes the claim. */
export async function launch(pass: Pass): Promise<Outcome> {
  pass.readAhead((early) => acceptedOverlays({ ...early, cloud: pass.cloud }));
  try {
    const nodeClass = await getNodeClass(pass, pass.cloud, pass.object.spec.nodeClassRef);
    const quotas = (await shortagesOf(pass)).quotas.filter(
      (each) => each.refusedAtMs + QUOTA_HOLD_MS > pass.now(),
    );
    const spent = quotas.find(coversAll);
    const hold = awaitClass(nodeClass) ?? (spent && awaitQuota(pass, spent));
    // A claim that has to wait makes no call to the cloud, unless an earlier pass may have ordered a server.
    if (hold && !launchRecordOf(pass.object)) throw hold;
    const adopted = await adopt(pass);
    if (hold && !adopted) throw hold;
    await record(pass, adopted ?? (await buy(pass, usable(pass, nodeClass), quotas)));
    pass.status.condition('Registered', 'Unknown', ...NO_NODE_YET);
    // A Node's arrival wakes the claim, but an adopted server may have its Node already.
    return wait(adopted ? 0 : BOOT_POLL_MS, ...NO_NODE_YET);
  } catch (error) {
    if (error instanceof TerminalLaunchError) return deleteClaim(pass, error.reason, error.message);
    if (error instanceof NodeClassNotReadyError) return deleteClaim(pass, 'NodeClassNotReady', error.message);
    const outcome = outcomeOfCall(error, 'LaunchFailed');
    pass.status.condition('Launched', 'Unknown', outcome.reason, outcome.message.slice(0, 300));
    const forQuota = outcome.reason === QUOTA_EXCEEDED;
    // The autoscaler keeps one such claim as its probe, for as long as pods need it.
    if (forQuota && pass.object.metadata.labels?.[NODE_POOL]) return outcome;
    const leftMs = sinceMs(pass, 'Launched') + LAUNCH_TIMEOUT_MS - pass.now();
    // No event wakes a claim when its user data is fixed, so a stall gets a timer too.
    const latestMs = outcome.type === 'stalled' ? Math.min(leftMs, MINUTE) : leftMs;
    if (leftMs > 0) return combine(outcome, wait(latestMs, outcome.reason, outcome.message));
    await recordRegistration(pass, pass.object, outcome.reason);
    return deleteClaim(pass, 'LaunchTimeout', `not launched within 5 minutes: ${outcome.message}`);
  }
}

function awaitClass(nodeClass: NodeClass | undefined): Stop | undefined {
  if (!nodeClass) return undefined;
  const ready = conditionOf(nodeClass, 'Ready');
  if (ready?.status !== 'Unknown' && ready?.observedGeneration === nodeClass.metadata.generation)
    return undefined;
  const message = `${nodeClass.kind} ${nodeClass.metadata.name} has yet to pass its checks`;
  return new Stop(wait(SECOND, 'NodeClassReadinessUnknown', message, 15 * SECOND));
}

function usable({ object }: Pass, nodeClass: NodeClass | undefined): NodeClass {
  const exists = nodeClass && !nodeClass.metadata.deletionTimestamp;
  if (exists && isTrue(nodeClass, 'Ready')) return nodeClass;
  const why = exists ? `is not Ready: ${conditionOf(nodeClass, 'Ready')?.message}` : 'does not exist';
  const { kind, name } = object.spec.nodeClassRef;
  throw new NodeClassNotReadyError(`${kind} ${name} ${why}`);
}

/** Labels go first: once the status has a provider ID, no pass comes here again. */
async function record(pass: Pass, { instance, operations, type: planned }: Bought): Promise<void> {
  const type = planned ?? instance.type;
  const { rate, createdAtMs } = instance;
  const zone = instance.labels[ZONE] ?? launchRecordOf(pass.object)?.zone ?? '';
  const metadata = {
    labels: { ...type.labels, [ZONE]: zone, ...instance.labels, ...pass.object.metadata.labels },
    annotations: {
      ...(operations && launchAnnotation({ type: type.name, zone, actions: operations })),
      ...(rate &&
        rateAnnotations({ ...rate, currency: await pass.cloud.currency(), startedMs: createdAtMs })),
    },
  };
  await pass.patch({ metadata }, `label NodeClaim ${instance.name} with its server's type and location`);
  // The type of a server that was found lacks the resources of NodeOverlays.
  const requested = parseResources(pass.object.spec.resources?.requests);
  pass.status.set({
    providerID: instance.providerID,
    imageID: instance.imageID,
    capacity: formatResources({ ...requested, ...type.capacity }),
    allocatable: formatResources({ ...requested, ...type.allocatable }),
  });
  setTrue(pass.status, 'Launched');
}
