import {
  combine,
  conditionOf,
  formatResources,
  isTrue,
  MINUTE,
  SECOND,
  Stop,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { setTrue } from '../apis/conditions.ts';
import type { NodeClass } from '../apis/kinds.ts';
import { ZONE } from '../apis/labels.ts';
import {
  InsufficientCapacityError,
  NameTakenError,
  NodeClassNotReadyError,
  outcomeOfCall,
  QuotaExceededError,
} from '../cloud/errors.ts';
import { getNodeClass } from '../cloud/node-class.ts';
import { instanceTypesFor, markSoldOut, shortagesOf } from '../cloud/observations.ts';
import { choicesFor } from '../cloud/offerings.ts';
import type { CloudId, Instance, InstanceType } from '../cloud/provider.ts';
import { recordRegistration } from '../nodepool/registrations.ts';
import { launchAnnotation, launchRecordOf } from './launch-record.ts';
import { BOOT_POLL_MS, deleteClaim, NO_CAPACITY, NO_NODE_YET, sinceMs, type Pass } from './steps.ts';

const LAUNCH_TIMEOUT_MS = 5 * MINUTE;
const ORDERS_PER_PASS = 6;

interface Bought {
  instance: Instance;
  /** Both are unknown for a server that was found and not just bought. */
  type?: InstanceType;
  operations?: CloudId[];
}

/** The claim can never launch. It is deleted, so that its pods are planned again. */
class TerminalLaunchError extends OutboardError {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Gets the claim its server, or deletes the claim. */
export async function launch(pass: Pass): Promise<Outcome> {
  try {
    const nodeClass = await getNodeClass(pass, pass.cloud, pass.object.spec.nodeClassRef);
    const hold = await holdOf(pass, nodeClass);
    // A claim that has to wait makes no call to the cloud, unless an earlier pass may have ordered a server.
    if (hold && !launchRecordOf(pass.object)) throw hold;
    const adopted = await adopt(pass);
    if (hold && !adopted) throw hold;
    await record(pass, adopted ?? (await buy(pass, usable(pass, nodeClass))));
    pass.status.condition('Registered', 'Unknown', ...NO_NODE_YET);
    // A Node's arrival wakes the claim, but an adopted server may have its Node already.
    return wait(adopted ? 0 : BOOT_POLL_MS, ...NO_NODE_YET);
  } catch (error) {
    if (error instanceof TerminalLaunchError) return deleteClaim(pass, error.reason, error.message);
    if (error instanceof NodeClassNotReadyError) return deleteClaim(pass, 'NodeClassNotReady', error.message);
    const outcome = outcomeOfCall(error, 'LaunchFailed');
    pass.status.condition('Launched', 'Unknown', outcome.reason, outcome.message.slice(0, 300));
    const leftMs = sinceMs(pass, 'Launched') + LAUNCH_TIMEOUT_MS - pass.now();
    // No event wakes a claim when its user data is fixed, so a stall gets a timer too.
    const latestMs = outcome.type === 'stalled' ? Math.min(leftMs, MINUTE) : leftMs;
    if (leftMs > 0) return combine(outcome, wait(latestMs, outcome.reason, outcome.message));
    await recordRegistration(pass, pass.object, outcome.reason);
    return deleteClaim(pass, 'LaunchTimeout', `not launched within 5 minutes: ${outcome.message}`);
  }
}

/** The server that an earlier pass bought, if that pass stopped before recording it. */
async function adopt({ object, cloud }: Pass): Promise<Bought | undefined> {
  const { name } = object.metadata;
  const instance = await cloud.findByName(name);
  if (!instance) return undefined;
  if (instance.claimName !== name)
    throw new OutboardError(
      `server ${instance.id} is named ${name} but is not this claim's; use another name`,
    );
  if (instance.deleting)
    throw new Stop(wait(5 * SECOND, 'NameInUse', 'an earlier server of this name is still being deleted'));
  return { instance };
}

/** Tries the offerings from the cheapest up. */
async function buy(pass: Pass, nodeClass: NodeClass): Promise<Bought> {
  const { object: claim, cloud } = pass;
  const choices = choicesFor(claim, await instanceTypesFor(pass, nodeClass), cloud.labels).filter(
    ({ offering }) => offering.available,
  );
  for (const { type, offering } of choices.slice(0, ORDERS_PER_PASS)) {
    const { zone } = offering;
    // This write fails if the claim has been deleted meanwhile, when nothing would delete the server.
    await pass.annotate(
      launchAnnotation({ type: type.name, zone }),
      `note the purchase on NodeClaim ${claim.metadata.name}`,
    );
    try {
      const {
        instance,
        operations,
        warnings = [],
      } = await cloud.create({ claim, nodeClass, type, offering });
      for (const { reason, message } of warnings) pass.event('Warning', reason, message);
      return { instance, operations, type };
    } catch (error) {
      const adopted = error instanceof NameTakenError && (await adopt(pass));
      if (adopted) return adopted;
      if (!(error instanceof InsufficientCapacityError)) throw error;
      const quotaMessage = error instanceof QuotaExceededError ? error.message : undefined;
      await markSoldOut(pass, type.name, zone, quotaMessage);
      if (quotaMessage) throw new TerminalLaunchError(NO_CAPACITY, quotaMessage);
      pass.event('Warning', NO_CAPACITY, error.message);
    }
  }
  if (choices.length > ORDERS_PER_PASS)
    throw new Stop(wait(SECOND, 'LookingForCapacity', 'the cheapest offerings are sold out'));
  throw new TerminalLaunchError(
    NO_CAPACITY,
    'no available server type meets the requirements and holds the requests',
  );
}

/** Why nothing may be ordered just now. */
async function holdOf(pass: Pass, nodeClass: NodeClass | undefined): Promise<Stop | undefined> {
  const ready = nodeClass && conditionOf(nodeClass, 'Ready');
  if (
    nodeClass &&
    (ready?.status === 'Unknown' || ready?.observedGeneration !== nodeClass.metadata.generation)
  ) {
    const message = `${nodeClass.kind} ${nodeClass.metadata.name} has yet to pass its checks`;
    return new Stop(wait(SECOND, 'NodeClassReadinessUnknown', message, 15 * SECOND));
  }
  const { quota } = await shortagesOf(pass);
  const leftMs = (quota?.untilMs ?? 0) - pass.now();
  return leftMs > 0 ? new Stop(wait(leftMs, 'QuotaExceeded', quota?.message)) : undefined;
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
  const zone = instance.labels[ZONE] ?? launchRecordOf(pass.object)?.zone ?? '';
  const metadata = {
    labels: { ...type.labels, [ZONE]: zone, ...instance.labels, ...pass.object.metadata.labels },
    annotations: operations && launchAnnotation({ type: type.name, zone, actions: operations }),
  };
  await pass.patch({ metadata }, `label NodeClaim ${instance.name} with its server's type and location`);
  pass.status.set({
    providerID: instance.providerID,
    imageID: instance.imageID,
    capacity: formatResources(type.capacity),
    allocatable: formatResources(type.allocatable),
  });
  setTrue(pass.status, 'Launched');
}
