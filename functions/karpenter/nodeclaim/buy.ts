import { SECOND, Stop, together, wait } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { QUOTA_EXCEEDED } from '../apis/conditions.ts';
import type { NodeClass } from '../apis/kinds.ts';
import {
  InsufficientCapacityError,
  NameTakenError,
  OrderRefusedError,
  QuotaExceededError,
} from '../cloud/errors.ts';
import { instanceTypesFor } from '../cloud/observations.ts';
import { choicesFor, type Choice } from '../cloud/offerings.ts';
import { acceptedOverlays, withOverlays } from '../cloud/overlays.ts';
import type { CloudId, Instance, InstanceType } from '../cloud/provider.ts';
import {
  avoidOffering,
  covers,
  markQuotaSpent,
  offeringKey,
  QUOTA_HOLD_MS,
  type SpentQuota,
} from '../cloud/shortages.ts';
import { recordRegistration } from '../nodepool/registrations.ts';
import { rateAnnotations } from '../spend/rates.ts';
import { launchAnnotation, launchRecordOf } from './launch-record.ts';
import { NO_CAPACITY, type Pass } from './steps.ts';

const ORDERS_PER_PASS = 6;
/** One refusal may be a passing fault, which is no reason to pay for a dearer server. */
const TRIES_PER_OFFERING = 3;
const RETRY_MS = 5 * SECOND;

export interface Bought {
  instance: Instance;
  /** Both are unknown for a server that was found and not just bought. */
  type?: InstanceType;
  operations?: CloudId[];
}

/** The claim can never launch. It is deleted, so that its pods are planned again. */
export class TerminalLaunchError extends OutboardError {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

export const awaitQuota = (pass: Pass, { refusedAtMs, message }: SpentQuota): Stop =>
  new Stop(wait(refusedAtMs + QUOTA_HOLD_MS - pass.now(), QUOTA_EXCEEDED, message));

/** The server that an earlier pass bought, if that pass stopped before recording it. */
export async function adopt({ object, cloud }: Pass): Promise<Bought | undefined> {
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

const keyOf = ({ type, offering }: Choice): string => offeringKey(type.name, offering.zone);

const isGivenUp = (key: string, refused: readonly string[]): boolean =>
  refused.filter((each) => each === key).length >= TRIES_PER_OFFERING;

/** The offerings left to try, from the cheapest up. A type that was given up in one zone comes last in the others. */
function choicesLeft(all: readonly Choice[], refused: readonly string[]): Choice[] {
  const doubtful = new Set(all.filter((each) => isGivenUp(keyOf(each), refused)).map(({ type }) => type));
  return all
    .filter((each) => each.offering.available && !isGivenUp(keyOf(each), refused))
    .sort((a, b) => Number(doubtful.has(a.type)) - Number(doubtful.has(b.type)));
}

/** Orders offerings in turn until one is sold. `quotas` are those that hold launches now. */
export async function buy(pass: Pass, nodeClass: NodeClass, quotas: readonly SpentQuota[]): Promise<Bought> {
  const { object: claim, cloud } = pass;
  const [types, overlays] = await together([instanceTypesFor(pass, nodeClass), acceptedOverlays(pass)]);
  const labels = cloud.labels.normalize(claim.metadata.labels);
  const all = choicesFor(claim, withOverlays({ types, labels }, overlays, cloud.labels), cloud.labels);
  const refused = [...(launchRecordOf(claim)?.refused ?? [])];
  const spent = [...quotas];
  const quotaOn = ({ type }: Choice) => spent.find((each) => covers(each, type));
  const soldOut = new Set<Choice>();
  for (let orders = 0; ; orders++) {
    const left = choicesLeft(all, refused).filter((each) => !soldOut.has(each));
    const choice = left.find((each) => !quotaOn(each));
    if (!choice) return giveUp(pass, left[0] && quotaOn(left[0]), refused);
    if (orders === ORDERS_PER_PASS)
      throw new Stop(wait(SECOND, 'LookingForCapacity', 'the cheapest offerings are sold out'));
    try {
      return await order(pass, nodeClass, choice, refused);
    } catch (error) {
      const adopted = error instanceof NameTakenError && (await adopt(pass));
      if (adopted) return adopted;
      if (error instanceof QuotaExceededError) {
        spent.push(await markQuotaSpent(pass, error));
        if (pass.status.find('Launched')?.reason !== QUOTA_EXCEEDED)
          pass.event('Warning', NO_CAPACITY, error.message);
      } else if (error instanceof InsufficientCapacityError) {
        soldOut.add(choice);
        await avoidOffering(pass, keyOf(choice));
        pass.event('Warning', NO_CAPACITY, error.message);
      } else if (error instanceof OrderRefusedError) {
        refused.push(keyOf(choice));
        await noteRefusal(pass, nodeClass, choice, refused, error);
      } else throw error;
    }
  }
}

async function noteOrder(
  pass: Pass,
  { type, offering }: Choice,
  refused: string[],
  what: string,
): Promise<void> {
  const { price, listPrice = price, monthlyPrice, zone } = offering;
  await pass.annotate(
    {
      ...launchAnnotation({ type: type.name, zone, ...(refused.length > 0 && { refused }) }),
      ...rateAnnotations({ price: listPrice, monthlyPrice, currency: await pass.cloud.currency() }),
    },
    `note the ${what} on NodeClaim ${pass.object.metadata.name}`,
  );
}

async function order(pass: Pass, nodeClass: NodeClass, choice: Choice, refused: string[]): Promise<Bought> {
  const { type, offering } = choice;
  // This write fails if the claim has been deleted meanwhile, when nothing would delete the server.
  await noteOrder(pass, choice, refused, 'purchase');
  const { instance, operations, warnings } = await pass.cloud.create({
    claim: pass.object,
    nodeClass,
    type,
    offering,
  });
  for (const { reason, message } of warnings ?? []) pass.event('Warning', reason, message);
  return { instance, operations, type };
}

/** Returns if the offering is now given up. Otherwise it ends the pass, and the next one tries it again. */
async function noteRefusal(
  pass: Pass,
  nodeClass: NodeClass,
  choice: Choice,
  refused: string[],
  { message }: Error,
) {
  await noteOrder(pass, choice, refused, 'refusal');
  if (!isGivenUp(keyOf(choice), refused)) throw new Stop(wait(RETRY_MS, 'LaunchFailed', message));
  // The cause may lie in the class, so other classes and clusters still try the offering.
  await avoidOffering(pass, offeringKey(choice.type.name, choice.offering.zone, nodeClass));
  pass.event(
    'Warning',
    'OrderRefused',
    `refused ${TRIES_PER_OFFERING} times, so not tried again: ${message}`,
  );
}

async function giveUp(pass: Pass, quota: SpentQuota | undefined, refused: readonly string[]): Promise<never> {
  if (quota) throw awaitQuota(pass, quota);
  if (refused.length === 0)
    throw new TerminalLaunchError(
      NO_CAPACITY,
      'no available server type meets the requirements and holds the requests',
    );
  await recordRegistration(pass, pass.object, 'LaunchFailed');
  throw new TerminalLaunchError(
    'LaunchFailed',
    'every offering that suits the claim was refused or is sold out',
  );
}
