import { readFileSync, writeFileSync } from 'node:fs';
import {
  CloudFormationClient,
  CreateStackCommand,
  DescribeStacksCommand,
  GetTemplateCommand,
  UpdateStackCommand,
} from '@aws-sdk/client-cloudformation';
import { ListBucketsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { releasedPath } from '../compat/released.ts';
import { startMoto } from '../support/aws/emulators.ts';
import { HANDLERS } from '../support/aws/handler-permissions.ts';
import { Project, resourcesOf } from '../support/aws/project.ts';
import { resolveTemplate } from '../support/aws/template.ts';

// A second deploy, over the stack that the first release made from the same outboard.yaml and serverless.yml.

const [StackName, region] = ['outboard-prod', 'eu-central-1'];
const STAGE = ['--stage', 'prod', '--region', region];
const EMPTY_ZIP = Buffer.from('504b0506'.padEnd(44, '0'), 'hex');
/** moto checks that these IDs are as long as real ones. */
const releasedText = (name) =>
  readFileSync(releasedPath(name), 'utf8').replace(/\b(sg|subnet)-1\b/g, '$1-12345678');
const before = JSON.parse(releasedText('template.json'));
const project = new Project();
let moto, cloudFormation;

/** As serverless does it: a stack with only the bucket, then the zips, then the rest. */
async function deployTheRelease() {
  const s3 = new S3Client({ region, forcePathStyle: true });
  const { ServerlessDeploymentBucket } = before.Resources;
  const TemplateBody = JSON.stringify({ Resources: { ServerlessDeploymentBucket } });
  await cloudFormation.send(new CreateStackCommand({ StackName, TemplateBody }));
  const [{ Name: Bucket }] = (await s3.send(new ListBucketsCommand({}))).Buckets;
  for (const { Code } of Object.values(resourcesOf(before, 'Lambda::Function')))
    await s3.send(new PutObjectCommand({ Bucket, Key: Code.S3Key, Body: EMPTY_ZIP }));
  const Capabilities = ['CAPABILITY_NAMED_IAM'];
  await cloudFormation.send(
    new UpdateStackCommand({ StackName, TemplateBody: JSON.stringify(before), Capabilities }),
  );
}

beforeAll(async () => {
  moto = await startMoto(project.folder);
  process.env.AWS_ENDPOINT_URL = moto.url;
  cloudFormation = new CloudFormationClient({ region });
  await deployTheRelease();
  for (const file of ['serverless.yml', 'outboard.yaml'])
    writeFileSync(project.path(file), releasedText(file));
  await project.serverless(['deploy', ...STAGE]);
}, 600_000);

afterAll(async () => {
  await moto?.stop();
  project.remove();
});

it('updates the stack, and publishes the clusters that were packaged into the functions', async () => {
  const { Stacks } = await cloudFormation.send(new DescribeStacksCommand({ StackName }));
  const { code, stderr } = await project.outboard('publish', '--dry-run', ...STAGE);

  expect(Stacks).toMatchObject([{ StackStatus: 'UPDATE_COMPLETE' }]);
  expect(code, stderr).toBe(0);
});

// moto makes most changed resources again, so this judges by CloudFormation's own rules.
it('removes no resource, and changes no property that would replace one', async () => {
  const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ StackName }));
  const identities = (template) =>
    resolveTemplate(template, { stack: StackName, region }).map(({ id, type, properties }) => [
      id,
      { type, fixed: HANDLERS[type].fixed.map((name) => properties[name]) },
    ]);
  const after = new Map(identities(JSON.parse(TemplateBody)));

  expect(after.size).toBeGreaterThan(Object.keys(before.Resources).length);
  for (const [id, identity] of identities(before)) expect.soft(after.get(id), id).toEqual(identity);
});
