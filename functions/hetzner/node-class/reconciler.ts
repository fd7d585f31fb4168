import * as z from 'zod';
import {
  combine,
  defineOperator,
  done,
  MINUTE,
  SECOND,
  stalled,
  Stop,
  together,
  wait,
  type Check,
  type Context,
  type Outcome,
  type PassOf,
} from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { concludeReady, setTrue } from '../../karpenter/apis/conditions.ts';
import { outcomeOfCall, refusedReason } from '../../karpenter/cloud/errors.ts';
import { Hetzner } from '../api/client.ts';
import { firewallsOf } from '../api/node-class.ts';
import { serverTypesOf } from '../provider/catalogue.ts';
import { translateError } from '../provider/errors.ts';
import { IMAGE_SIZES, imageSizesAnnotation } from '../provider/image-sizes.ts';
import { HETZNER } from '../provider/profile.ts';
import { malformedLabel, serverLabelProblem } from '../provider/server-labels.ts';
import { listServers } from '../provider/servers.ts';
import { userDataOf } from '../provider/user-data.ts';
import { nodeClass } from './declaration.ts';
import { resolveImages } from './images.ts';

type Pass = PassOf<typeof nodeClass>;

/** `failsAs` is the reason if the lookup itself fails. `run` throws a `fault` for what it finds wrong. */
type Lookup = { failsAs: string; run(): Promise<unknown> };

const REFUSED = refusedReason(HETZNER);
const CHECKS = ['NetworkReady', 'ResourcesReady', 'UserDataReady', 'ImagesReady'];

const fault = (reason: string, message: string): Stop => new Stop(stalled(reason, message));

async function reconcile(pass: Pass): Promise<Outcome> {
  const { spec, metadata } = pass.object;
  const ready = pass.status.find('Ready');
  // Launches wait for a class's first check, so only a repeated check may be delayed.
  const routine = ready?.status !== 'Unknown' && ready?.observedGeneration === metadata.generation;
  const hetzner = new Hetzner(pass, routine ? 'routine' : 'urgent');
  if (!routine) warnOfIdleFirewalls(pass);

  const named = (client: Hetzner): Lookup[] => [
    ...(spec.firewallIDs ?? []).map((id) => exists(client, 'Firewall', 'firewalls', id)),
    ...(spec.sshKeyIDs ?? []).map((id) => exists(client, 'SSHKey', 'ssh_keys', id)),
  ];
  const network = (client: Hetzner): Lookup => exists(client, 'Network', 'networks', spec.networkID);
  pass.readAhead(async (early) => {
    const client = new Hetzner(early, routine ? 'routine' : 'urgent');
    // One call goes first, so that a refused token or a spent allowance costs no more than that one.
    await together([network(client).run(), userDataOf(early, spec)]);
    const images = !malformedLabel(spec.imageSelector.selector) && resolveImages(client, spec.imageSelector);
    return together([images, ...named(client).map(({ run }) => run())]);
  });
  const resources: Lookup[] = [
    { failsAs: 'InvalidLabels', run: async () => checkLabels(pass) },
    ...named(hetzner),
    { failsAs: 'LocationCheckFailed', run: () => checkLocations(pass, hetzner) },
  ];
  return combine(
    await check(pass, 'NetworkReady', network(hetzner)),
    await check(pass, 'ResourcesReady', ...resources),
    await check(pass, 'UserDataReady', { failsAs: 'UserDataCheckFailed', run: () => userDataOf(pass, spec) }),
    await check(pass, 'ImagesReady', { failsAs: 'ImageCheckFailed', run: () => findImages(pass, hetzner) }),
  );
}

/** Sets one condition from its lookups. The first problem wins, and is reported when it is new. */
async function check(pass: Pass, type: string, ...lookups: Lookup[]): Promise<Outcome> {
  for (const { failsAs, run } of lookups) {
    try {
      await run();
    } catch (error) {
      const outcome = outcomeOfCall(translateError(error), failsAs);
      if (outcome.reason === 'RateLimited' && isCurrent(pass, type)) return outcome;
      const { message } = outcome;
      const isFault = outcome.type === 'stalled';
      const reason = isFault ? outcome.reason : failsAs;
      const isNew = pass.status.find(type)?.reason !== reason;
      pass.status.condition(type, isFault ? false : 'Unknown', reason, message);
      // A refused token fails every check, and is reported once for all of them.
      if (isNew && outcome.reason !== REFUSED) pass.event('Warning', reason, message);
      else if (isNew && type === 'NetworkReady') pass.event('Warning', REFUSED, message);
      return outcome.type === 'failed' ? wait(5 * SECOND, reason, message, 5 * MINUTE) : outcome;
    }
  }
  setTrue(pass.status, type);
  return done;
}

const isCurrent = ({ status, object }: Pass, type: string): boolean =>
  status.find(type)?.observedGeneration === object.metadata.generation;

const exists = (hetzner: Hetzner, noun: string, collection: string, id: number): Lookup => ({
  failsAs: `${noun}CheckFailed`,
  async run() {
    const field = collection.slice(0, -1);
    const subject = `${field.replace('ssh_', 'SSH ')} ${id}`;
    const request = { path: `/${collection}/${id}`, words: `read ${subject}` };
    if (!(await hetzner.find(request, z.object({ [field]: z.object({ id: z.int() }) }))))
      throw fault(`${noun}NotFound`, `the Hetzner project has no ${subject}; correct the ID`);
  },
});

function checkLabels({ object }: Pass): void {
  const problem = serverLabelProblem(object.spec.labels);
  if (problem) throw fault('InvalidLabels', `spec.labels: ${problem}`);
}

async function checkLocations({ object }: Pass, hetzner: Hetzner): Promise<void> {
  const types = await serverTypesOf(hetzner);
  const known = new Set(types.flatMap(({ prices }) => prices.map(({ location }) => location)));
  const unknown = object.spec.locations.find((each) => !known.has(each));
  if (unknown === undefined) return;
  const choices = [...known].sort().join(', ');
  throw fault('LocationNotFound', `Hetzner has no location "${unknown}"; use one of ${choices}`);
}

/** A failed lookup keeps the previous images. */
async function findImages(pass: Pass, hetzner: Hetzner): Promise<void> {
  const { object, status } = pass;
  const { imageSelector } = object.spec;
  const malformed = malformedLabel(imageSelector.selector);
  const { picked: images = [], details = [] } = malformed ? {} : await resolveImages(hetzner, imageSelector);
  const sizes = imageSizesAnnotation(details);
  if (sizes !== object.metadata.annotations?.[IMAGE_SIZES])
    await pass.annotate({ [IMAGE_SIZES]: sizes ?? null }, "note how much disk the class's images need");
  status.set({ resolvedImages: images.length > 0 ? images : undefined });
  if (images.length > 0) return;
  const wanted = [imageSelector.family, imageSelector.version].filter(Boolean).join(' and ');
  const labelled = imageSelector.selector ? " and with the selector's labels" : '';
  const missing = `no available image has a description naming ${wanted}${labelled}`;
  throw fault('ImageResolutionFailed', `spec.imageSelector: ${malformed ?? missing}`);
}

function warnOfIdleFirewalls({ object: { spec }, status, event }: Pass): void {
  if (
    status.find('Ready')?.status === 'Unknown' ||
    firewallsOf(spec).length === (spec.firewallIDs ?? []).length
  )
    return;
  event('Warning', 'FirewallsIgnored', 'firewalls need a public interface, and this class enables none');
}

async function probe(context: Context): Promise<Check[]> {
  try {
    const hetzner = new Hetzner(context, 'urgent');
    const { length } = await listServers(hetzner);
    return [{ name: `Hetzner token (servers of ${hetzner.account.clusterName}: ${length})` }];
  } catch (error) {
    return [{ name: 'Hetzner token', problem: messageOf(error) }];
  }
}

export const nodeClassOperator = defineOperator(nodeClass, {
  reconcile,
  probe,
  conclude({ status }, outcome) {
    const unchecked = outcome.type !== 'done' && ['InvalidSpec', 'NotConfigured'].includes(outcome.reason);
    if (unchecked) status.summarize(outcome);
    else concludeReady(status, CHECKS);
  },
});
