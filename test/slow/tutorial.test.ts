import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import '../../examples/tutorial/website.test.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { resourcesOf } from '../support/aws/project.ts';
import { startProgram } from '../support/cli.ts';
// Its `outboard` is the built package, found through the exports of package.json.

const SOURCES = ['website.ts', 'cli.ts', 'handler.ts'];
const read = (name) => readFileSync(`examples/tutorial/${name}`, 'utf8');

it('adds a kind in under 60 lines', () => {
  expect(SOURCES.map(read).join('').split('\n').length).toBeLessThan(60);
});

it.each(SOURCES)('shows %s as it is', (name) => {
  expect(readFileSync('docs/writing-an-operator.md', 'utf8')).toContain(read(name));
});

describe('in a copy of the clone', () => {
  let sandbox, clone;
  beforeAll(async () => {
    sandbox = await Sandbox.start();
    clone = join(sandbox.folder, 'clone');
    const parts = ['cli', 'events', 'examples', 'forwarder', 'functions', 'infra', 'sandbox', 'shared'];
    for (const name of [...parts, 'index.ts', 'lambda.ts', 'package.json', 'serverless.yml', 'tsconfig.json'])
      cpSync(name, join(clone, name), { recursive: true });
    symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
  });
  afterAll(() => sandbox?.stop());

  const start = (folder, program, ...args) =>
    startProgram(program, args, {
      cwd: join(clone, folder),
      env: { KUBECONFIG: sandbox.kubeconfig, NO_COLOR: '1' },
    });
  const startCli = (...args) =>
    start('examples/tutorial', process.execPath, '--import', 'tsx', 'cli.ts', ...args);
  const cli = (...args) => startCli(...args).exited;
  const edit = (path, change) =>
    writeFileSync(join(clone, path), change(readFileSync(join(clone, path), 'utf8')));

  it('gets its CRD, permissions, routes, plan, why and replay', async () => {
    await sandbox.kubectl(
      ['apply', '--server-side', '-f', '-'],
      (await cli('crds', '--operators', 'tutorial')).stdout,
    );
    expect((await cli('rbac', '--operators', 'tutorial')).stdout).toContain('websites/status');
    expect((await cli('plan', '-f', 'hello.yaml')).stdout).toContain('+ create Deployment default/hello');

    await sandbox.kubectl(['apply', '-f', '-'], read('hello.yaml'));
    const run = startCli('run', '--record', 'passes');
    // Only the route from the Deployment to its owner can bring the pass that sees it ready.
    await sandbox
      .kubectl(['wait', '--for=condition=Ready', 'site/hello', '--timeout=120s'])
      .finally(() => run.child.kill());
    await run.exited;
    expect((await cli('why', 'site/hello')).stdout).toContain('woken by Deployment hello changed');

    const folder = join(clone, 'examples/tutorial/passes/website/local/default/hello');
    const recordings = readdirSync(folder).map((name) => join(folder, name));
    expect((await cli('replay', ...recordings)).code).toBe(0);
    edit('examples/tutorial/website.ts', (text) => text.replace('nginx:1.27', 'nginx:1.28'));
    expect(await cli('replay', ...recordings)).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/\+.*nginx:1\.28/),
    });
  });

  it('gets a function, a queue and a rule', async () => {
    edit(
      'functions/added.ts',
      (text) =>
        `import { websiteOperator } from '../examples/tutorial/website.ts';\n${text.replace('= []', '= [websiteOperator]')}`,
    );
    edit('serverless.yml', (text) =>
      text.replace('\nfunctions:\n', '$&  website:\n    handler: examples/tutorial/handler.handler\n'),
    );
    writeFileSync(
      join(clone, 'outboard.yaml'),
      'clusters: { eu: { kubeconfig: { ssm: /eu }, operators: { tutorial: active } } }',
    );

    const packaged = await start('.', resolve('node_modules/.bin/serverless'), 'package').exited;

    expect(packaged.code, packaged.stderr).toBe(0);
    const template = JSON.parse(
      readFileSync(join(clone, '.serverless/cloudformation-template-update-stack.json'), 'utf8'),
    );
    const namesOf = (type, field) => Object.values(resourcesOf(template, type)).map((each) => each[field]);
    expect(namesOf('Lambda::Function', 'FunctionName')).toContain('outboard-dev-website');
    expect(namesOf('SQS::Queue', 'QueueName')).toContain('outboard-dev-website');
    expect(JSON.stringify(namesOf('Events::Rule', 'EventPattern'))).toContain('Website');
  });
});
