import { breakerMessage, mentionsOpenBreaker } from '../effects/endpoint.ts';
import type { Interceptor } from '../effects/operation.ts';
import { isAddressable } from '../kube/request.ts';
import type { Key } from '../operator/key.ts';
import { failed, wait, type Outcome } from '../operator/outcome.ts';
import type { Lease } from '../workqueue/lease.ts';
import type { Deferral, KeyMessage } from '../workqueue/message.ts';
import type { PassResult } from '../workqueue/work.ts';
import type { ClusterBreaker } from './cluster-breaker.ts';
import { EndpointBreakers } from './endpoint-breakers.ts';
import type { Shares } from './shares.ts';
import { Supervisor, type Cut } from './supervisor.ts';

export type Supervised<T> = { result: T; cut?: undefined } | { result?: T; cut: Cut };

/** Runs work on a cluster, unless its breaker is open. Work that failed without an answer has the cluster checked. */
export async function supervise<T>(
  supervisor: Supervisor,
  cluster: ClusterBreaker,
  work: (interceptor: Interceptor) => Promise<T>,
  hasFailed: (result: T) => boolean,
): Promise<Supervised<T>> {
  const outage = await cluster.outage();
  if (outage !== undefined) return { cut: { type: 'down', cause: outage } };
  const result = await supervisor.run(() => work(supervisor));
  if (supervisor.cut) return { result, cut: supervisor.cut };
  const cause = hasFailed(result as T) && !supervisor.heardFromCluster ? await cluster.check() : undefined;
  return cause ? { result, cut: { type: 'down', cause } } : { result: result as T };
}

/** The next delivery of a message whose work found no slot. */
export const deferralAfter = ({ deferrals = 0 }: Deferral, waitsFor?: string): Deferral => ({
  deferrals: deferrals + 1,
  waitsFor,
});

/** One pass under the breakers and the fair shares. It never throws. */
export async function supervisePass(
  shares: Shares,
  cluster: ClusterBreaker,
  { message, lease }: { message: KeyMessage; lease: Lease },
  pass: (interceptor: Interceptor) => Promise<PassResult>,
): Promise<PassResult> {
  const { key } = message;
  const { parking } = shares.isolation;
  const endpoints = new EndpointBreakers(shares.isolation, key, lease.parked.length > 0);
  const supervisor = new Supervisor(shares, cluster, endpoints);
  const { result, cut } = await supervise(
    supervisor,
    cluster,
    pass,
    ({ outcome }) => outcome.type === 'failed',
  );
  // A call through the proxy of a dead API server says nothing about the service behind it.
  if (cut?.type !== 'down') await endpoints.settle(!cut);

  const park = (ended: PassResult, names: string[], byKey: boolean): Promise<PassResult> =>
    Promise.all(
      names.map((endpoint) => parking.park({ ...cluster.id, endpoint }, byKey ? key : undefined)),
    ).then(
      () => ({ ...ended, parked: names }),
      () => ended,
    );
  if (!cut) {
    const refused = endpoints.uses.filter(({ refusal }) => refusal).map(({ endpoint }) => endpoint);
    const otherOutage = endpoints.uses.some(({ outage, refusal }) => outage && !refusal);
    const parks =
      refused.length > 0 && !supervisor.hadOtherTrouble && !otherOutage && isRetry(result.outcome);
    return parks ? park(result, refused, true) : result;
  }

  // What the pass wrote before it was cut short still counts.
  const partial = { echoes: [], changes: [], ...result, gone: lease.history[0]?.gone ?? isOurOwn(key) };
  if (cut.type === 'down') {
    const outcome = failed('ClusterUnreachable', breakerMessage(cluster.id.endpoint, cut.cause));
    return park({ ...partial, outcome }, [cluster.id.endpoint], false);
  }
  const why = `${cut.waitsFor ?? 'the cluster'} is slow, and is using its whole share of this function`;
  const outcome = wait(shares.delayMs(message.deferrals ?? 0), 'Deferred', why);
  return { ...partial, outcome, deferral: deferralAfter(message, cut.waitsFor) };
}

/** A key that the runtime made for a timer of its own. No object can have such a name. */
const isOurOwn = ({ name = '' }: Key): true | undefined =>
  !isAddressable(name) && name !== '' ? true : undefined;

/** Whether the outcome's timer would only try the refused call again. A wait for something else is kept. */
const isRetry = (outcome: Outcome): boolean =>
  outcome.type === 'failed' || (outcome.type !== 'done' && mentionsOpenBreaker(outcome.message));
