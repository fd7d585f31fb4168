import { afterEach, beforeEach, expect, it } from 'vitest';
import { clusterSettingsSchema, configSchema } from '../../../functions/settings.ts';
import { StandInServer } from '../../../sandbox/stand-ins/http.ts';
import { probe } from '../../../shared/platform/aws/lambda/probe.ts';
import { PublishedSettings } from '../../../shared/platform/aws/lambda/settings.ts';
import { Deployment } from '../../../shared/platform/aws/stage/deployment.ts';
import { publishedText } from '../../../shared/platform/aws/stage/published.ts';
import { noMetrics, silentLog } from '../../../shared/util/telemetry.ts';

const published = (...names) =>
  publishedText(configSchema.parse({ clusters: Object.fromEntries(names.map((name) => [name, {}])) }));
const refusal = (status, code) => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});

/** Stands in for S3, with one object. */
class StandInBucket extends StandInServer {
  object = { status: 200, body: published('eu') };
  answer = () => this.object;
}

/** The first check of the cluster itself, which shows that the probe got that far. */
const CONNECTION = { name: 'connection', problem: 'the cluster is down' };
let s3, settings, diagnose;

beforeEach(async () => {
  s3 = await new StandInBucket().start();
  const identity = { account: '1', partition: 'aws' };
  const deployment = new Deployment({ stage: 'prod' }, { endpoint: s3.url, maxAttempts: 1 }, identity);
  const packaged = { config: configSchema.parse({}), clusterDefaults: clusterSettingsSchema.parse({}) };
  settings = new PublishedSettings({ ...packaged, deployment, log: silentLog, metrics: noMetrics });
  const platform = { connect: () => ({ json: () => Promise.reject(new Error(CONNECTION.problem)) }) };
  diagnose = (cluster) =>
    probe({ operator: { declaration: {} }, platform, deployment, cluster, settings, rules: [] });
  await settings.refresh();
});
afterEach(() => s3.stop());

it('waits longer for S3 than a pass does', async () => {
  s3.latencyMs = 2300;
  s3.object = { status: 200, body: published('eu', 'us') };

  await settings.refresh({ force: true });
  expect(settings.problem).toBe('S3 did not answer within 2 s');

  expect(await diagnose('us')).toEqual([CONNECTION]);
});

it.each([
  ['missing', refusal(404, 'NoSuchKey')],
  ['damaged', { status: 200, body: '{"version":1,"con' }],
])('asks for a publish of %s settings, and sees it at once', async (_, spoiled) => {
  s3.object = spoiled;
  const problem = expect.stringMatching(/^cannot read them: .*; run `outboard publish --stage prod/);
  expect(await diagnose('eu')).toEqual([{ name: 'settings', problem }, CONNECTION]);

  s3.object = { status: 200, body: published('eu') };
  expect(await diagnose('eu')).toEqual([CONNECTION]);
});

it('asks for no publish when S3 fails, and checks what the last good copy covers', async () => {
  s3.object = refusal(503, 'SlowDown');
  const problem = 'cannot read them: SlowDown; try again, then check that the function can reach S3';

  expect(await diagnose('eu')).toEqual([{ name: 'settings', problem }, CONNECTION]);
  expect(await diagnose('us')).toEqual([{ name: 'settings', problem }]);
});
