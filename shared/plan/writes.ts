import { randomUUID } from 'node:crypto';
import { requestFor, type KubeCall } from '../effects/kube-operation.ts';
import type { KubeRequest } from '../kube/request.ts';
import { timestamp } from '../util/duration.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { mergePatchBetween, type JsonObject } from '../util/json.ts';
import { asDryRun, judge, type Send, type Verdict } from './dry-run.ts';
import { afterDelete, afterUpdate, applied, mergePatched, writable, type Raw } from './edits.ts';
import { notFound, refusal, type Entry, type Overlay } from './overlay.ts';

/** The version of an object that exists only in a plan. One that exists keeps its own, so conditions hold. */
export const PLANNED_VERSION = 'planned';

/** Other subresources, such as `proxy` and `token`, may ignore `dryRun`, so they are never sent. */
export const canBePlanned = ({ verb, subresource }: KubeCall): boolean =>
  verb !== 'json-patch' && (!subresource || subresource === (verb === 'create' ? 'eviction' : 'status'));

export interface Written {
  reply: Reply;
  /** Set if the write would succeed. */
  edit?: Edit;
}

export interface Edit {
  entry: Entry;
  previous?: Raw;
}

export interface Simulation {
  overlay: Overlay;
  send: Send;
  /** Whether to ask the API server, by dry run, what it would make of each write. */
  checks: boolean;
  now(): number;
}

/** Takes a write into the overlay, and answers as the API server would. */
export async function planWrite(on: Simulation, call: KubeCall, request: KubeRequest): Promise<Written> {
  const { kind, namespace } = call;
  const given = (request.body as Partial<Raw> | undefined)?.metadata as JsonObject | undefined;
  const name = call.name ?? `${String(given?.generateName)}${randomUUID().slice(0, 5)}`;
  let entry = on.overlay.find({ kind, namespace, name });
  if (!entry) {
    const reply = await on.send(requestFor({ verb: 'get', kind, namespace, name }));
    // A user who may create an object may not be allowed to read it.
    const absent =
      reply.status === 404 || (reply.status === 403 && call.verb === 'create' && !call.subresource);
    if (!absent && !succeeded(reply)) return { reply };
    const live = absent ? undefined : (reply.body as Raw);
    entry = { kind, namespace: kind.namespaced ? namespace : undefined, name, live, planned: live };
  }

  const previous = entry.planned;
  const { verdict, planned } = await decide(on, entry, call, request);
  if (verdict.type === 'refused') return { reply: verdict.reply };
  const unchecked = entry.unchecked ?? (verdict.type === 'unchecked' ? verdict.why : undefined);
  const next = { ...entry, planned, unchecked };
  on.overlay.put(next);
  const created = call.verb === 'create' || !previous;
  const reply = { status: created ? 201 : 200, body: structuredClone(planned ?? previous) };
  return { reply, edit: { entry: next, previous } };
}

interface Decision {
  verdict: Verdict;
  planned?: Raw;
}

const refuse = (reply: Reply): Decision => ({ verdict: { type: 'refused', reply } });

async function decide(on: Simulation, entry: Entry, call: KubeCall, request: KubeRequest): Promise<Decision> {
  const { live, planned: current } = entry;
  const body = request.body as Raw;
  const evicts = call.subresource === 'eviction';
  const creates = call.verb === 'create' && !evicts;
  if (!current)
    return creates || call.verb === 'apply' ? create(on, entry, call, request) : refuse(notFound(entry));
  if (creates)
    return refuse(refusal(409, 'AlreadyExists', `${call.kind.plural} "${entry.name}" already exists`));

  const exists = live?.metadata.uid === current.metadata.uid;
  if (call.verb === 'delete' || evicts) {
    const verdict = exists ? await check(on, request) : unchecked('it does not exist yet');
    return { verdict, planned: afterDelete(current, timestamp(on.now())) };
  }
  const version = body.metadata?.resourceVersion;
  if (version && version !== current.metadata.resourceVersion)
    return refuse(
      refusal(409, 'Conflict', `${call.kind.kind} ${entry.name} changed while it was being planned`),
    );

  const manager = String(request.query?.fieldManager);
  const local =
    call.verb === 'apply' ? applied(current, body, manager) : (mergePatched(current, body) as Raw);
  if (call.subresource) {
    const verdict = exists ? await check(on, request) : unchecked('its status follows from a planned object');
    // The object's creation was checked by a dry run, so later writes to it are not marked as unchecked.
    const excused = !exists && on.checks && !entry.unchecked;
    const planned = { ...current, status: local.status };
    return {
      verdict: excused ? { type: 'accepted', reply: { status: 200, body: planned } } : verdict,
      planned,
    };
  }

  const sent = current === live ? request : asOneWrite(entry, local, exists);
  const verdict = await check(on, sent);
  const answer = verdict.type === 'accepted' ? (verdict.reply.body as Raw) : undefined;
  if (answer && sent === request) return { verdict, planned: afterUpdate(current, answer) };
  const { labels, annotations } = (answer ?? local).metadata;
  const metadata = { ...local.metadata, labels, annotations };
  return {
    verdict,
    planned: afterUpdate(current, { ...(answer ?? local), metadata, status: current.status }),
  };
}

/** The API server knows nothing of the earlier planned writes, so it is asked about their sum. */
function asOneWrite({ kind, namespace, name, live }: Entry, wanted: Raw, exists: boolean): KubeRequest {
  if (!live || !exists) return requestFor({ verb: 'create', kind, namespace, body: writable(wanted) });
  const body = mergePatchBetween(writable(live), writable(wanted));
  return requestFor({ verb: 'merge', kind, namespace, name, body });
}

async function create(on: Simulation, entry: Entry, call: KubeCall, request: KubeRequest): Promise<Decision> {
  const verdict = entry.live ? unchecked('the one that it replaces still exists') : await check(on, request);
  const body = request.body as Raw;
  const born = {
    uid: randomUUID(),
    creationTimestamp: timestamp(on.now()),
    ...('spec' in body && { generation: 1 }),
  };
  const blank = { ...body, metadata: { ...body.metadata, ...born } };
  const local = call.verb === 'apply' ? applied(blank, body, String(request.query?.fieldManager)) : blank;
  const made = verdict.type === 'accepted' ? (verdict.reply.body as Raw) : local;
  const metadata = { ...made.metadata, name: entry.name ?? '', resourceVersion: PLANNED_VERSION };
  return { verdict, planned: { ...made, metadata } };
}

const unchecked = (why: string): Verdict => ({ type: 'unchecked', why });

async function check(on: Simulation, request: KubeRequest): Promise<Verdict> {
  if (!on.checks) return unchecked('no dry run was asked for');
  const reply = await on.send(asDryRun(request));
  // A path that is not served answers in plain text.
  if (reply.status === 404 && typeof reply.body === 'string' && servedLater(on.overlay, request))
    return unchecked('its CRD is not installed yet');
  return judge(reply, on.overlay);
}

const servedLater = (overlay: Overlay, { path }: KubeRequest): boolean =>
  overlay.entries.some(({ kind, name = '' }) => {
    const [plural, ...group] = name.split('.');
    const steps = path.split('/');
    return (
      kind.kind === 'CustomResourceDefinition' && steps[2] === group.join('.') && steps.includes(plural ?? '')
    );
  });
