import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as s3 from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { deployments, namespaces, resourceQuotas } from '../../shared/kube/kinds.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { awsCliIn } from '../support/aws/aws-cli.ts';
import { EmulatedStage } from '../support/aws/emulated-stage.ts';
import { callerOf, denied } from '../support/aws/iam.ts';
import { Project } from '../support/aws/project.ts';
import { resolveTemplate } from '../support/aws/template.ts';
import { startAsPod, toolsFor } from '../support/chart.ts';
import { startProgram } from '../support/cli.ts';
import { conditionsIn } from '../support/world.ts';

const SLOW = { timeout: 900_000 };
const buckets = namespacedKind('example.com/v1', 'Bucket');

/** What a new user does. `installed` gives the tarball, and `stock`, the command of a plain install of it. */
export const describeProject = (installed) =>
  describe('a project of your own, from the tarball', () => {
    let project, stage, sandbox;
    const run = (program, args, cwd = project.folder) =>
      startProgram(program, args, { cwd, env: project?.env });
    const expectSuccess = ({ code, stdout, stderr }) => (expect(code, stdout + stderr).toBe(0), stdout);
    const read = (path) => readFileSync(project.path(path), 'utf8');
    const edit = (path, from, to) => writeFileSync(project.path(path), read(path).replace(from, to));
    const client = () => new s3.S3Client({});

    beforeAll(async () => {
      const { scratch, stock, tarball } = installed();
      expectSuccess(
        await run(stock, ['init', 'glue', '--from', tarball, '--with', 'instanceha'], scratch).exited,
      );
      project = new Project(undefined, join(scratch, 'glue'));
      stage = new EmulatedStage(project, 'own');
      expectSuccess(await run('npm', ['install', '--prefer-offline']).exited);
    }, SLOW.timeout);
    afterAll(() => Promise.all([sandbox?.stop(), stage?.stop()]));

    it('passes its test and packages, unedited', SLOW, async () => {
      expectSuccess(await run('npm', ['test']).exited);
      await project.serverless(['package']);

      expect(readdirSync(project.path('.serverless')).filter((name) => name.endsWith('.zip'))).toEqual([
        'heartbeat.zip',
        'instanceha.zip',
        'quota.zip',
      ]);
      expect(existsSync(project.path('.github/workflows/ci.yaml'))).toBe(true);
    });

    it(
      'can start another from this installation or a git URL, but not in a folder that is in use',
      SLOW,
      async () => {
        const { scratch, stock, source } = installed();
        const init = (...args) => run(stock, ['init', ...args], scratch).exited;

        expectSuccess(await init('copy'));
        expectSuccess(await init('cloned', '--from', `git+file://${source}`));

        expect(
          expectSuccess(await run('tar', ['-tzf', 'copy/vendor/outboard.tgz'], scratch).exited),
        ).toContain('package/docs/api.md');
        expect(readFileSync(join(scratch, 'cloned/package.json'), 'utf8')).toContain(
          `"outboard": "git+file://${source}"`,
        );
        expect(await init('glue')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('glue is not empty'),
        });
        expect(await init('new', '--with', 'codr')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('no built-in operator "codr"'),
        });
        expect(existsSync(join(scratch, 'new'))).toBe(false);
      },
    );

    it.each([
      ['operators/index.ts', '[quota]', '[quota, quota]', 'two functions are named "quota"'],
      [
        'operators/quota.ts',
        'const hard',
        "const _ = { credential: 'key' }; const hard",
        'operators/quota.ts: the credential key is not declared',
      ],
      [
        'outboard.yaml',
        'version: 1',
        'clusters: { a: { quota: { key: { ssm: /k } } } }',
        /"key" is not declared.*node_modules\/outboard\/docs\/configuration.md/s,
      ],
      [
        'serverless.yml',
        '  name: aws',
        '  name: aws\n  iam: { role: { name: one } }',
        'provider.iam.role.name is not supported',
      ],
    ])('refuses a mistake in %s at packaging', async (path, from, to, problem) => {
      const before = read(path);
      edit(path, from, to);
      const { code, stdout, stderr } = await project.attempt(['package']);
      writeFileSync(project.path(path), before);

      expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(problem)]);
    });

    it('reloads on save under `outboard dev`, and outlives a mistake', SLOW, async ({ onTestFinished }) => {
      const before = read('operators/quota.ts');
      const dev = run(project.path('node_modules/.bin/outboard'), ['dev']);
      onTestFinished(
        () => (dev.child.kill(), writeFileSync(project.path('operators/quota.ts'), before), dev.exited),
      );
      const shown = (text) => expect.poll(() => dev.output.stdout + dev.output.stderr).toMatch(text);
      await shown('Loaded instanceha, quota');
      const kubectl = (words) =>
        run('bash', ['-c', `${/export .*/.exec(dev.output.stdout)[0]}; kubectl ${words}`]).exited;

      await kubectl('label namespace default example.com/quota=small');
      await shown(/quota default: done[^]*create ResourceQuota default\/standard/);
      edit('operators/quota.ts', 'const hard', 'const const');
      await shown(/operators\/quota.ts:\d+: .*the last version keeps running/);
      edit('operators/quota.ts', /const const.*/, "const hard = { pods: '7' };");

      await expect
        .poll(async () => (await kubectl('get quota standard -o jsonpath={.spec.hard.pods}')).stdout)
        .toBe('7');
    });

    it('converges a Bucket and a quota on a deployed stage, through the stock forwarder', SLOW, async () => {
      for (const name of ['bucket.ts', 'bucket.test.ts'])
        copyFileSync(
          project.path('node_modules/outboard/examples/operators', name),
          project.path('operators', name),
        );
      edit('operators/index.ts', /^/, "import { bucket } from './bucket.ts';\n");
      edit('operators/index.ts', '[quota]', '[quota, bucket]');
      [sandbox] = await Promise.all([Sandbox.start(), stage.deploy('joiner')]);
      const [{ env }, awsCli] = await Promise.all([
        toolsFor(sandbox),
        awsCliIn(project.folder),
        stage.poll(),
      ]);
      Object.assign(project.env, env, { PATH: `${awsCli}:${env.PATH}` });
      const { admin } = sandbox;

      const adding = project.outboard(
        'cluster',
        'add',
        'eu',
        '--stage',
        'own',
        '--image',
        'example.com/outboard',
        '--apply',
      );
      const chart = eventually('the chart', () => admin.get(deployments, 'outboard', 'outboard'));
      await Promise.race([chart, adding.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
      const { stock, scratch } = installed();
      await startAsPod(sandbox, 'outboard', {}, (args, options) =>
        startProgram(stock, args, { ...options, cwd: scratch }),
      );
      expectSuccess(await adding);
      await admin.apply(namespaces, { metadata: { name: 'team', labels: { 'example.com/quota': 'large' } } });
      await admin.apply(buckets, {
        metadata: { name: 'logs', namespace: 'team' },
        spec: { versioned: true },
      });

      await expect
        .poll(async () => (await admin.get(resourceQuotas, 'standard', 'team'))?.spec.hard)
        .toEqual({ pods: '100' });
      await expect
        .poll(async () => conditionsIn(await admin.get(buckets, 'logs', 'team')))
        .toEqual({ Ready: 'True/Ready' });
      const Bucket = (await admin.get(buckets, 'logs', 'team')).status.name;
      expect((await client().send(new s3.GetBucketTaggingCommand({ Bucket }))).TagSet).toEqual([
        { Key: 'cost-centre', Value: 'platform' },
      ]);
    });

    it(
      'repairs drift by a sweep, and deletes a bucket at its TTL, but only when it is empty',
      SLOW,
      async () => {
        const { admin } = sandbox;
        const object = await admin.get(buckets, 'logs', 'team');
        const Bucket = object.status.name;
        await client().send(
          new s3.PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Suspended' } }),
        );
        expect(await project.outboard('plan', 'bucket/logs', '-n', 'team')).toMatchObject({
          code: 3,
          stdout: expect.stringContaining('! call S3 PutBucketVersioning'),
        });

        await stage.fire('bucket', 'bucket-drift');
        await expect
          .poll(async () => (await client().send(new s3.GetBucketVersioningCommand({ Bucket }))).Status)
          .toBe('Enabled');

        const { VersionId } = await client().send(
          new s3.PutObjectCommand({ Bucket, Key: 'data', Body: 'x' }),
        );
        await admin.patch(buckets, object, { spec: { ttl: '1s' } });
        await expect
          .poll(async () => conditionsIn(await admin.get(buckets, 'logs', 'team')))
          .toEqual({ Ready: 'False/NotEmpty' });
        await client().send(new s3.DeleteObjectCommand({ Bucket, Key: 'data', VersionId }));
        await stage.fire('bucket', 'bucket-drift');

        await expect.poll(() => admin.get(buckets, 'logs', 'team')).toBeUndefined();
        await expect(client().send(new s3.HeadBucketCommand({ Bucket }))).rejects.toMatchObject({
          name: 'NotFound',
        });
      },
    );

    it("made only calls that the Bucket's role allows, and the quota's role does not", async () => {
      const roles = resolveTemplate(project.template, { stack: 'outboard-own' });
      const roleOf = (name) =>
        callerOf(roles.find((each) => each.name === stage.deployment.names.role(name)));
      const requests = stage.recorder.requestsBy('outboard-own-bucket');

      expect(await denied(roleOf('bucket'), requests)).toEqual([]);
      expect(await denied(roleOf('quota'), requests)).toContainEqual(
        expect.stringContaining('s3:CreateBucket'),
      );
    });

    it('plans, replays and stops the Bucket at every call', SLOW, async () => {
      const env = { AWS_ENDPOINT_URL: process.env.AWS_ENDPOINT_URL };
      const tested = startProgram('npx', ['vitest', 'run', 'bucket'], { cwd: project.folder, env });

      expect(expectSuccess(await tested.exited)).toMatch(/1 passed/);
    });

    it('does not deploy over the stage of another project', SLOW, async () => {
      edit('package.json', '"glue"', '"other"');
      delete stage.own.lambda;

      const { code, stdout, stderr } = await project.attempt(['deploy', '--stage', 'own']);

      expect([code, stdout + stderr]).toEqual([
        1,
        expect.stringContaining('stage own was deployed from the project glue'),
      ]);
    });
  });
