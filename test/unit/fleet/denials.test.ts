import { describe, expect, it } from 'vitest';
import { declarations } from '../../../functions/declarations.ts';
import { descriptors } from '../../../functions/descriptors.ts';
import { configSchema } from '../../../functions/settings.ts';
import { clusterTemplate } from '../../../infra/stack/forwarders.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { stackOf } from '../../../infra/stack/stack.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';
import { handlerRequests } from '../../support/aws/handler-permissions.ts';
import { allowed, callerOf, denied, holderOf } from '../../support/aws/iam.ts';
import { ACCOUNT, resolveTemplate } from '../../support/aws/template.ts';

// What docs/security.md promises, as an offline evaluator of IAM policies sees it.

const names = namesOf('prod', 'us-east-1');
const config = configSchema.parse({
  clusters: {
    eu: { kubeconfig: { ssm: '/outboard/prod/clusters/eu/shared/all' }, forwarder: { stack: 'own' } },
  },
});
const stage = resolveTemplate(stackOf(names, config, deployedFunctions(config, descriptors)), {
  stack: names.stack,
});
const own = resolveTemplate(clusterTemplate(names, 'eu', config.clusters.eu, declarations), { stack: 'eu' });

const arn = (service, resource) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${resource}`;
const call = (action, resource, context) => ({ action, resource, context });
const parameter = (path) => arn('ssm', `parameter/outboard/prod/${path}`);
const bus = arn('events', 'event-bus/outboard-prod');
const put = (...sources) =>
  call('events:PutEvents', bus, { 'events:source': sources.map((each) => `outboard.cluster.${each}`) });
const object = (bucket, key) => `arn:aws:s3:::${bucket(ACCOUNT)}/${key}`;

describe("a forwarder's identity", () => {
  const forwarder = callerOf(own[0]);

  it('speaks for its own cluster and does nothing else', async () => {
    const others = [
      put('us'),
      call('events:PutEvents', bus),
      { ...put('eu'), resource: arn('events', 'event-bus/default') },
      call('ssm:GetParameter', parameter('clusters/eu/hcloud-token')),
      call('sqs:ReceiveMessage', arn('sqs', names.queue('coder-provisioner'))),
    ];

    expect([await denied(forwarder, [put('eu')]), await allowed(forwarder, others)]).toEqual([[], []]);
  });

  it('can be made with the joining policy, which alone cannot change the role of a function', async () => {
    const joiner = holderOf('join-policy.json');
    const role = `arn:aws:iam::${ACCOUNT}:role/${names.role('coder-provisioner')}`;

    // It is an add-on to the deploy policy.
    const both = holderOf('join-policy.json', 'deploy-policy.json');

    expect(await denied(both, own.flatMap(handlerRequests))).toEqual([]);
    expect(await allowed(joiner, [call('iam:PutRolePolicy', role)])).toEqual([]);
  });
});

it("a function's role reaches its own operator's credentials, queue and recordings, and no other's", async () => {
  const coder = callerOf(stage.find(({ name }) => name === names.role('coder-provisioner')));
  const granted = [
    call('ssm:GetParameter', parameter('clusters/any/kubeconfig-coder')),
    call('sqs:SendMessage', arn('sqs', names.queue('coder-provisioner'))),
    call('s3:PutObject', object(names.recordingsBucket, 'coder-provisioner/one')),
    call('s3:GetObject', object(names.settingsBucket, 'settings.json')),
  ];
  const refused = [
    call('ssm:GetParameter', parameter('clusters/eu/hcloud-token')),
    call('ssm:GetParameter', parameter('clusters/eu/kubeconfig-hetzner')),
    call('ssm:DeleteParameter', parameter('pauses/all')),
    call('sqs:SendMessage', arn('sqs', names.queue('hetzner-node-claim'))),
    put('eu'),
    call('s3:GetObject', object(names.recordingsBucket, 'coder-provisioner/one')),
    call('s3:PutObject', object(names.recordingsBucket, 'hetzner-node-claim/one')),
    call('s3:PutObject', object(names.settingsBucket, 'settings.json')),
    call('lambda:UpdateFunctionCode', arn('lambda', `function:${names.function('coder-provisioner')}`)),
  ];

  expect([await denied(coder, granted), await allowed(coder, refused)]).toEqual([[], []]);
});
