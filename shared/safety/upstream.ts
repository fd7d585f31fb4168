import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterSettings } from '../config/schema.ts';
import type { Connection } from '../kube/connection.ts';
import { leases } from '../kube/kinds.ts';
import { collectionPath } from '../kube/request.ts';
import { MINUTE, SECOND } from '../util/duration.ts';
import { checkDeadline, type Hold } from './hold.ts';
import { LeaseObserver, termOf, type Lease, type Vantage } from './lease-observer.ts';

/** A command refuses, and does not wait, for a Lease with a longer term. */
const MAX_WAIT_MS = MINUTE;
const processObserver = new LeaseObserver();

export interface UpstreamQuestion extends Vantage {
  settings: Pick<ClusterSettings, 'upstreamLeases'>;
  family: string;
  observer?: LeaseObserver;
}

/** One call, whichever namespace the operator was installed in. */
async function find(connection: Connection, reference: string): Promise<Lease[]> {
  const [name, namespace] = reference.split('/').reverse();
  // Version 0 is answered from the API server's memory, so the Leases of a thousand nodes cost nothing.
  const query = { fieldSelector: `metadata.name=${name}`, resourceVersion: '0' };
  const request = { method: 'GET', path: collectionPath(leases, namespace), query } as const;
  return (await connection.json<{ items: Lease[] }>(request, checkDeadline())).items;
}

/** The Lease that holds us back, if any. One that was seen being renewed comes first. */
async function blockingLease(question: UpstreamQuestion) {
  const { connection, settings, family, observer = processObserver } = question;
  const references = settings.upstreamLeases?.[family] ?? [];
  const found = await Promise.all(references.map((reference) => find(connection, reference)));
  const judged = await Promise.all(
    found.flat().map(async (lease) => ({ lease, state: await observer.stateOf(lease, question) })),
  );
  return judged.find(({ state }) => state === 'renewed') ?? judged.find(({ state }) => state === 'unknown');
}

function holdFor(family: string, blocking: Awaited<ReturnType<typeof blockingLease>>): Hold | undefined {
  if (!blocking) return undefined;
  const { lease, state } = blocking;
  const { namespace, name } = lease.metadata;
  return {
    reason: 'UpstreamRunning',
    message:
      `another ${family} operator ${state === 'renewed' ? 'is' : 'may be'} running: ` +
      `${lease.spec?.holderIdentity} holds Lease ${namespace}/${name}; ` +
      `stop it with \`kubectl -n ${namespace} scale deployment NAME --replicas 0\`, and Outboard starts by itself ` +
      `once the Lease has not been renewed for ${termOf(lease) / SECOND} s`,
  };
}

export const upstreamHold = async (question: UpstreamQuestion): Promise<Hold | undefined> =>
  holdFor(question.family, await blockingLease(question));

/** For a command, which has no earlier observation: it watches until the Lease is renewed or its term is over. */
export async function settledUpstreamHold(
  question: UpstreamQuestion,
  progress: (line: string) => void,
): Promise<Hold | undefined> {
  for (let first = true; ; first = false) {
    const blocking = await blockingLease(question);
    if (blocking?.state !== 'unknown' || termOf(blocking.lease) > MAX_WAIT_MS)
      return holdFor(question.family, blocking);
    if (first) progress(`Watching whether another ${question.family} operator still renews its Lease...`);
    await sleep(SECOND);
  }
}
