import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { OutboardError } from '../../../shared/errors.ts';
import { combine, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import { Hetzner } from '../api/client.ts';
import { means, outcomeOfCall } from '../api/errors.ts';
import type { Server } from '../api/schemas.ts';
import { markSoldOut, shortagesOf } from '../catalogue.ts';
import { affirm } from '../conditions.ts';
import { instanceTypeOf, instanceTypesFor, zoneLabels, type InstanceType } from '../instance-types.ts';
import { nodeClasses, type NodeClass } from '../kinds.ts';
import { NODE_POOL } from '../labels.ts';
import { userDataOf } from '../node-class/user-data.ts';
import { recordRegistration } from '../node-pool/registrations.ts';
import { Placement } from '../placement.ts';
import { formatResources, parseResources } from '../quantity.ts';
import { isLabelValue } from '../server-labels.ts';
import { isFor, providerIdOf, serverNamed } from '../servers.ts';
import { choicesFor } from './choose.ts';
import { launchAnnotation, launchRecordOf } from './launch-record.ts';
import { placeOrder } from './order.ts';
import { BOOT_POLL_MS, NO_CAPACITY, NO_NODE_YET, retire, sinceMs, type Pass } from './steps.ts';

const LAUNCH_TIMEOUT_MS = 5 * MINUTE;
const ORDERS_PER_PASS = 6;

interface Bought {
  server: Server;
  /** Both are unknown for a server that was found and not just bought. */
  type?: InstanceType;
  actions?: number[];
}

/** The claim can never launch, and goes, so that its pods are planned again. */
class Hopeless extends OutboardError {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Gets the claim its server, or deletes the claim. */
export async function launch(pass: Pass): Promise<Outcome> {
  try {
    const hetzner = new Hetzner(pass, 'urgent');
    const nodeClass = await pass.kube.get(nodeClasses, pass.object.spec.nodeClassRef.name);
    const hold = await holdOf(pass, nodeClass);
    // Waiting costs no call, unless an earlier pass got as far as ordering.
    if (hold && !launchRecordOf(pass.object)) throw hold;
    const adopted = await adopt(pass, hetzner);
    if (hold && !adopted) throw hold;
    await record(pass, adopted ?? (await buy(pass, hetzner, usable(pass, nodeClass))));
    pass.status.condition('Registered', 'Unknown', ...NO_NODE_YET);
    // A Node's arrival wakes the claim, but an adopted server may have its Node already.
    return wait(adopted ? 0 : BOOT_POLL_MS, ...NO_NODE_YET);
  } catch (error) {
    if (error instanceof Hopeless) return retire(pass, error.reason, error.message);
    const outcome = outcomeOfCall(error, 'LaunchFailed');
    pass.status.condition('Launched', 'Unknown', outcome.reason, outcome.message.slice(0, 300));
    const leftMs = sinceMs(pass, 'Launched') + LAUNCH_TIMEOUT_MS - pass.now();
    // Nothing wakes a claim when its user data is mended, so a stall gets a timer too.
    const latestMs = outcome.type === 'stalled' ? Math.min(leftMs, MINUTE) : leftMs;
    if (leftMs > 0) return combine(outcome, wait(latestMs, outcome.reason, outcome.message));
    await recordRegistration(pass, pass.object, outcome.reason);
    return retire(pass, 'LaunchTimeout', `not launched within 5 minutes: ${outcome.message}`);
  }
}

/** The server that an earlier pass bought and did not live to record. */
async function adopt({ object }: Pass, hetzner: Hetzner): Promise<Bought | undefined> {
  const { name } = object.metadata;
  if (!isLabelValue(name))
    throw new OutboardError('the name does not fit in a Hetzner label; use at most 63 characters');
  const server = await serverNamed(hetzner, name);
  if (!server) return undefined;
  if (!isFor(hetzner, server, object))
    throw new OutboardError(`server ${server.id} is named ${name} but is not this claim's; use another name`);
  if (server.status === 'deleting')
    throw new Stop(wait(5 * SECOND, 'NameInUse', 'an earlier server of this name is still being deleted'));
  return { server };
}

/** Tries the offerings from the cheapest up. */
async function buy(pass: Pass, hetzner: Hetzner, nodeClass: NodeClass): Promise<Bought> {
  const claim = pass.object;
  const choices = choicesFor(claim, await instanceTypesFor(pass, nodeClass, hetzner));
  const userData = await userDataOf(pass, nodeClass.spec);
  const spread = nodeClass.spec.placementGroupStrategy === 'spread';
  const placement = spread ? new Placement(hetzner, claim.metadata.labels?.[NODE_POOL]) : undefined;

  for (let orders = 0; orders < ORDERS_PER_PASS; orders++) {
    const [choice] = choices;
    if (!choice)
      throw new Hopeless(
        NO_CAPACITY,
        'no available server type meets the requirements and holds the requests',
      );
    const [type, zone] = [choice.type.name, choice.offering.zone];
    // This fails if the claim has been deleted meanwhile, in which case nothing would release the server.
    await pass.annotate(
      launchAnnotation({ type, zone }),
      `note the purchase on NodeClaim ${claim.metadata.name}`,
    );
    const group = await placement?.groupWithRoom();
    try {
      const bought = await placeOrder(hetzner, { ...choice, claim, nodeClass, userData, group });
      if (placement && group === undefined)
        pass.event(
          'Warning',
          'NoPlacementGroup',
          'launched without a placement group: the project can hold no more',
        );
      return { ...bought, type: choice.type };
    } catch (error) {
      if (means(error, 'group-full') && group !== undefined) placement?.noteFull(group);
      else if (means(error, 'no-capacity')) {
        await markSoldOut(pass, type, zone);
        pass.event('Warning', NO_CAPACITY, error.message);
        choices.shift();
      } else if (means(error, 'quota')) {
        await markSoldOut(pass, type, zone, error.message);
        throw new Hopeless(NO_CAPACITY, error.message);
      } else {
        const adopted = means(error, 'name-taken') && (await adopt(pass, hetzner));
        if (adopted) return adopted;
        throw error;
      }
    }
  }
  throw new Stop(wait(SECOND, 'LookingForCapacity', 'the cheapest offerings are sold out'));
}

/** Why nothing may be ordered just now. */
async function holdOf(pass: Pass, nodeClass: NodeClass | undefined): Promise<Stop | undefined> {
  const ready = nodeClass && conditionOf(nodeClass, 'Ready');
  if (
    nodeClass &&
    (ready?.status === 'Unknown' || ready?.observedGeneration !== nodeClass.metadata.generation)
  ) {
    const message = `HCloudNodeClass ${nodeClass.metadata.name} has yet to pass its checks`;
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
  throw new Hopeless('NodeClassNotReady', `HCloudNodeClass ${object.spec.nodeClassRef.name} ${why}`);
}

/** Labels go first: once the status has a provider ID, no pass comes here again. */
async function record(pass: Pass, { server, actions, type: planned }: Bought): Promise<void> {
  const reserve = parseResources(pass.settings.hetzner.reserve);
  const type = planned ?? instanceTypeOf(server.server_type, { nowMs: pass.now(), reserve });
  const zone = server.location?.name ?? launchRecordOf(pass.object)?.zone ?? '';
  const metadata = {
    labels: { ...type.labels, ...zoneLabels(zone), ...pass.object.metadata.labels },
    annotations: actions && launchAnnotation({ type: type.name, zone, actions }),
  };
  await pass.patch({ metadata }, `label NodeClaim ${server.name} with its server's type and location`);
  pass.status.set({
    providerID: providerIdOf(server),
    imageID: server.image ? String(server.image.id) : undefined,
    capacity: formatResources(type.capacity),
    allocatable: formatResources(type.allocatable),
  });
  affirm(pass.status, 'Launched');
}
