// Uses every type that the release exports, as a program written against it might.
import * as outboard from 'outboard';
import type { Context, Declaration, Kind, KubeObject, LoosePassOf, Manifest, Operation, Operator, Outcome, PassOf, Reply, ResourceOf, Text } from 'outboard';
import { runCli } from 'outboard/cli';
import type { Case, FaultReport, Plan, Recording, Rig, SandboxOptions, Stage, StandInRequest, StandInResponse } from 'outboard/testing';
import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { website, websiteOperator } from './website.ts';

const { kinds } = outboard;
const widgets: Kind<KubeObject> = outboard.namespacedKind('example.com/v1', 'Widget');

export async function writeUntyped({ children, kube }: PassOf<typeof website>, manifest: Manifest, spec: unknown) {
  const metadata = { name: 'a' };
  const fields: Record<string, unknown> = {};
  await children.apply(kinds.deployments, manifest, { unowned: 'share', words: 'roll the pods' });
  await children.apply(kinds.deployments, { metadata, spec });
  await children.apply(kinds.deployments, { metadata, spec: fields });
  await children.apply(kinds.deployments, { metadata, spec: { replicas: 2 } });
  await children.apply(kinds.deployments, { apiVersion: 'apps/v1', kind: 'Deployment', metadata, ...fields });
  await children.apply(kinds.secrets, { metadata, stringData: { a: 'b' }, data: { c: new outboard.Secret('d') } });
  await children.apply(widgets, { metadata, spec: { anything: true } });
  await kube.create(kinds.configMaps, manifest);
  await kube.apply(kinds.services, { metadata, spec: { ports: [{ port: 80, targetPort: 'http' }] } });
}

export const readSettings = ({ settings }: Context): unknown[] => [
  settings.allowedHosts, settings.disruptionPaused, settings.hetzner.clusterName, settings.coder.serviceNamespaces,
  settings.instanceha.agentConfigMap, settings['kube-bind'].prettyName,
];

export const operation = (token: Text): Operation<Reply> => ({
  system: 'example', target: 'GET /', writes: false, words: 'read', http: true,
  run: async (io) => (await outboard.sendHttp(new URL('https://example.com'), { method: 'GET', headers: { authorization: io.reveal(token) }, signal: io.signal })).reply,
});

export const outcomes: Outcome[] = [
  outboard.done,
  { type: 'wait', ms: 1, slowingToMs: 2, reason: 'A', message: '' },
  { type: 'stalled', lookAgainMs: 1, reason: 'A', message: '' },
  { type: 'failed', withinMs: 1, reason: 'A', message: '' },
];

export const declaration: Declaration = outboard.declareClusterLoop({
  name: 'loop', family: 'example', description: 'A loop.', kind: widgets, watches: [],
  rights: [{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }],
});

export const withTap = (rig: Rig): Rig => ({
  ...rig,
  request(operator: Operator, key) {
    const request = rig.request(operator, key);
    return { ...request, world: { ...request.world }, taps: [...request.taps, { call: (call, next) => next(call) }] };
  },
});

export const handler = lambdaHandler(websiteOperator);
export const main = () => runCli([websiteOperator]);
export type Others = [LoosePassOf<typeof website>, ResourceOf<typeof website>, Case, FaultReport, Plan, Recording, SandboxOptions, Stage, StandInRequest, StandInResponse];
