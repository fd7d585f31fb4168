import { GetObjectCommand, PutObjectCommand, S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { mockClient } from 'aws-sdk-client-mock';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { descriptors } from '../../../functions/descriptors.ts';
import { countSilence } from '../../../functions/heartbeat/silence.ts';
import { clusterSettingsSchema, configSchema } from '../../../functions/settings.ts';
import { describeChanges } from '../../../infra/publish/changes.ts';
import { Publisher } from '../../../infra/publish/publisher.ts';
import { stackFactsOf } from '../../../infra/publish/stack-facts.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { CredentialCache } from '../../../shared/platform/aws/credentials/cache.ts';
import { admitBySettings } from '../../../shared/platform/aws/lambda/admission.ts';
import { connectionsOf } from '../../../shared/platform/aws/lambda/connections.ts';
import { PublishedSettings } from '../../../shared/platform/aws/lambda/settings.ts';
import { Deployment } from '../../../shared/platform/aws/stage/deployment.ts';
import { saveHeartbeat } from '../../../shared/platform/aws/stage/heartbeats.ts';
import { publishedText } from '../../../shared/platform/aws/stage/published.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import { noMetrics, silentLog } from '../../../shared/util/telemetry.ts';

const section = (name, more) => ({
  operators: { coder: 'active' },
  kubeconfigs: { coder: { ssm: `/outboard/prod/clusters/${name}/kubeconfig-coder` } },
  forwarder: { stack: 'own' },
  ...more,
});
const fileOf = (clusters, rest) => configSchema.parse({ clusters, ...rest });
const [eu, us] = [section('eu'), section('us')];

let objects, sent, s3, outage, deployment, publisher;

/** A stand-in for S3, with its conditional reads and writes. An object's text is its ETag. */
function standInForS3() {
  const refusal = (name, httpStatusCode) => new S3ServiceException({ name, $metadata: { httpStatusCode } });
  s3 = mockClient(S3Client);
  s3.on(GetObjectCommand).callsFake(({ Key, IfNoneMatch }) => {
    const text = objects.get(Key);
    if (outage) throw refusal('InternalError', 500);
    if (text === undefined) throw refusal('NoSuchKey', 404);
    if (text === IfNoneMatch) throw refusal('304', 304);
    return { ETag: text, Body: { transformToString: async () => text } };
  });
  s3.on(PutObjectCommand).callsFake(({ Key, Body, IfMatch, IfNoneMatch }) => {
    if ((IfMatch && IfMatch !== objects.get(Key)) || (IfNoneMatch && objects.has(Key)))
      throw refusal('PreconditionFailed', 412);
    objects.set(Key, Body);
  });
}

const queue = (name) => ({
  send: async (messages) => sent.push(...messages.map((each) => ({ name, ...each }))),
});
const publish = async (file, only) => publisher.publish(await publisher.plan(file, only));
const publishedClusters = async () => Object.keys((await publisher.current()).config.clusters).sort();

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  [objects, sent, outage] = [new Map(), [], false];
  standInForS3();
  deployment = Object.assign(new Deployment({ stage: 'prod' }), {
    identity: async () => ({ account: '1' }),
    queue,
  });
  publisher = new Publisher(deployment, descriptors);
  const config = fileOf({ eu });
  const stack = stackFactsOf(deployment.names, config, deployedFunctions(config, descriptors));
  await publisher.publish(await publisher.afterDeploy({ config, stack }));
});
afterEach(() => {
  s3.restore();
  vi.useRealTimers();
});

describe('publishing', () => {
  it('shows the difference, and wakes only the functions of the clusters that changed', async () => {
    await publish(fileOf({ eu, us, old: section('old') }));
    sent.length = 0;

    const publication = await publisher.plan(
      fileOf({ eu: section('eu', { operators: { coder: 'observe' } }), us }),
    );
    await publisher.publish(publication);

    expect(describeChanges(publication.changes)).toEqual([
      '~ cluster eu',
      '    operators.coder: "active" -> "observe"',
      '- cluster old',
      'Clusters: 0 added, 1 changed, 1 removed.',
    ]);
    expect(
      new Set(sent.map(({ name, body }) => `${name.split('-')[0]} ${JSON.parse(body).cluster}`)),
    ).toEqual(new Set(['coder eu']));
  });

  it('leaves the other clusters alone when asked for one', async () => {
    await publish(fileOf({ us, later: section('later') }), 'us');
    expect(await publishedClusters()).toEqual(['eu', 'us']);

    await publish(fileOf({}), 'eu');
    expect(await publishedClusters()).toEqual(['us']);
  });

  it.each([
    [{ operators: { instanceha: 'active' }, kubeconfig: { ssm: '/a' } }, 'no functions for instanceha yet'],
    [{ kubeconfigs: { coder: { ssm: '/elsewhere' } } }, 'coder may not read /elsewhere'],
    [{ kubeconfigs: { coder: { env: 'KUBE' } } }, 'is not set in Lambda'],
  ])('refuses the whole file for %j', async (bad, message) => {
    await expect(publish(fileOf({ eu, us, bad: section('bad', bad) }))).rejects.toThrow(message);
    expect(await publishedClusters()).toEqual(['eu']);
  });

  it('refuses a cluster that conflicts with a published one which the file lacks', async () => {
    const hetzner = { clusterName: 'same' };
    await publish(fileOf({ eu: section('eu', { hetzner }) }));

    await expect(publish(fileOf({ us: section('us', { hetzner }) }), 'us')).rejects.toThrow(
      'has the same one',
    );
  });

  it('says what only a deploy changes, and keeps that as it is deployed', async () => {
    const file = fileOf({ eu, us: section('us', { forwarder: {} }) }, { aws: { concurrency: 50 } });

    const { leftToDeploy, config } = await publisher.plan(file);

    expect(leftToDeploy).toEqual(['aws.concurrency', 'the identity and alarm of the forwarder of us']);
    expect(config.aws.concurrency).toBe(10);
  });

  it('does not overwrite what was published after the difference was shown', async () => {
    const shown = await publisher.plan(fileOf({ eu, us }));
    await publish(fileOf({ eu, theirs: section('theirs') }));

    await expect(publisher.publish(shown)).rejects.toThrow('someone else has just published');
    expect(await publishedClusters()).toEqual(['eu', 'theirs']);
  });

  it('repairs damaged settings, but not from one section', async () => {
    objects.set('settings.json', '{');

    await expect(publish(fileOf({ eu, us }), 'us')).rejects.toThrow('are damaged; publish the whole file');
    await publish(fileOf({ eu, us }));
    expect(await publishedClusters()).toEqual(['eu', 'us']);
  });
});

describe('a function', () => {
  const timer = (cluster) => ({ key: { cluster, name: 'a' } });
  const event = (cluster) => ({ source: `outboard.cluster.${cluster}`, 'detail-type': 'ObjectChanged' });
  let settings, admit;

  beforeEach(() => {
    const packaged = { config: fileOf({}), clusterDefaults: clusterSettingsSchema.parse({}), local: false };
    settings = new PublishedSettings({ ...packaged, deployment, log: silentLog, metrics: noMetrics });
    const { before } = admitBySettings(settings, queue('own'));
    admit = async (...messages) => {
      const Records = messages.map((each) => ({ messageId: 'id', body: JSON.stringify(each) }));
      const request = { event: { Records } };
      sent.length = 0;
      await before(request);
      const bodies = (list) => list.map(({ body }) => JSON.parse(body));
      return { handled: bodies(request.event.Records), held: bodies(sent) };
    };
  });

  it('sees a change within 10 s, and asks S3 no more often', async () => {
    await admit(timer('eu'));
    await publish(fileOf({ eu: section('eu', { disruptionPaused: true }) }));
    s3.resetHistory();

    await admit(timer('eu'));
    expect(s3.calls()).toHaveLength(0);
    vi.advanceTimersByTime(10_000);
    await admit(timer('eu'));
    expect(settings.config.clusters.eu.disruptionPaused).toBe(true);
  });

  it("knows a new cluster at its first message, and ends a removed one's timers", async () => {
    await admit(timer('eu'));
    await publish(fileOf({ us }));

    expect(await admit(timer('us'), timer('eu'), event('eu'))).toEqual({
      handled: [timer('us'), event('eu')],
      held: [],
    });
  });

  it.each([
    ['S3 fails', () => (outage = true)],
    ['the object is gone', () => objects.delete('settings.json')],
    ['it is cut off', () => objects.set('settings.json', '{"version":1,"con')],
    [
      'it was edited',
      () => objects.set('settings.json', objects.get('settings.json').replace('"eu"', '"us"')),
    ],
  ])('keeps its last good copy when %s, and holds what that does not cover', async (_, spoil) => {
    await admit(timer('eu'));
    spoil();
    vi.advanceTimersByTime(MINUTE);

    expect(await admit(timer('eu'), event('us'))).toEqual({ handled: [timer('eu')], held: [event('us')] });
  });

  it('holds everything while it has no copy, and then carries on', async () => {
    outage = true;
    expect(await admit(timer('eu'), event('eu'), { sweep: 'resync' })).toEqual({
      handled: [],
      held: [timer('eu'), event('eu')],
    });

    outage = false;
    expect(await admit(timer('eu'))).toEqual({ handled: [timer('eu')], held: [] });
  });

  it('fills in the settings that an older release did not publish', async () => {
    const config = fileOf({ eu: section('eu', { hetzner: { repair: true } }) });
    delete config.clusters.eu.hetzner.reserve;
    objects.set('settings.json', publishedText(config));

    await settings.refresh();

    expect(settings.config.clusters.eu.hetzner).toMatchObject({ repair: true, reserve: { cpu: '100m' } });
  });

  it('guarantee 11: keeps no credential of a name that now stands for another cluster', async () => {
    const ssm = mockClient(SSMClient);
    onTestFinished(() => ssm.restore());
    const store = (server) => {
      const kubeconfig = {
        'current-context': 'a',
        clusters: [{ name: 'a', cluster: { server } }],
        users: [{ name: 'a', user: { token: 'dummy' } }],
        contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      };
      ssm.on(GetParameterCommand).resolves({ Parameter: { Value: JSON.stringify(kubeconfig) } });
    };
    let config = fileOf({ eu, us });
    const connect = connectionsOf(() => config, { family: 'coder', credentials: new CredentialCache() });
    const hostOf = async (cluster) => (await connect(cluster).endpoint()).server.host;
    store('https://old.invalid');
    await Promise.all(['eu', 'us'].map(hostOf));

    store('https://new.invalid');
    config = fileOf({ eu: section('eu', { clusterUid: '11111111-1111-4111-8111-111111111111' }), us });

    expect([await hostOf('eu'), await hostOf('us')]).toEqual(['new.invalid', 'old.invalid']);
  });

  it('goes on with a stored credential while SSM throttles, and not once it is refused', async () => {
    const ssm = mockClient(SSMClient);
    onTestFinished(() => ssm.restore());
    ssm
      .on(GetParameterCommand)
      .resolvesOnce({ Parameter: { Value: 'one' } })
      .rejectsOnce({ name: 'ThrottlingException' })
      .rejects({ name: 'AccessDeniedException', message: 'denied' });
    const cache = new CredentialCache();
    const read = () => cache.read({ ssm: '/token' }, { fresh: true });

    expect([await read(), await read()]).toEqual(['one', 'one']);
    await expect(read()).rejects.toThrow('denied');
  });
});

it('counts a forwarder as silent after five minutes, and a new one after fifteen', async () => {
  const table = new MemoryTable();
  const quiet = { forwarder: { stack: 'own', alarm: false } };
  const config = fileOf({ live: eu, stopped: eu, blind: eu, new: eu, quiet, released: {} });
  const metrics = { gauge: vi.fn(), count: vi.fn() };
  const silentAfter = async (minutes) => {
    const log = { warn: vi.fn() };
    vi.advanceTimersByTime(minutes * MINUTE);
    for (const name of ['live', 'released', 'blind'])
      await saveHeartbeat(table, name, { at: Date.now(), ready: name !== 'blind' });
    await countSilence({ settings: { config }, table, metrics, log });
    return log.warn.mock.lastCall?.[1].clusters ?? [];
  };
  for (const name of ['stopped', 'blind']) await saveHeartbeat(table, name, { at: Date.now(), ready: true });

  expect([await silentAfter(4), await silentAfter(2), await silentAfter(14)]).toEqual([
    [],
    ['stopped', 'blind'],
    ['stopped', 'blind', 'new'],
  ]);
  expect(metrics.gauge.mock.calls.map(([, count]) => count)).toEqual([0, 2, 3]);
  expect(metrics.count.mock.calls).toEqual(
    Array(3).fill(['outboard_heartbeats_total', { cluster: 'released' }, 0]),
  );
});
