import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { startProgram } from '../support/cli.ts';
import { describeProject } from './project.suite.ts';

const SLOW = 900_000;
const scratch = mkdtempSync(join(tmpdir(), 'outboard-package-'));
const source = join(scratch, 'source');

async function sh(cwd, program, ...args) {
  const { code, stdout, stderr } = await startProgram(program, args, { cwd }).exited;
  expect(code, `${program} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
  return stdout;
}

let sandbox, tarball;
beforeAll(async () => {
  // A repository of the working tree, so that uncommitted work is what gets installed.
  const tracked = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    encoding: 'utf8',
  });
  for (const path of tracked.split('\0').filter(existsSync)) cpSync(path, join(source, path));
  await sh(source, 'git', 'init', '-q');
  await sh(source, 'git', 'add', '.');
  await sh(
    source,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '-qm',
    'Snapshot',
  );
  await sh(source, 'npm', 'ci', '--ignore-scripts', '--prefer-offline');
  await sh(source, 'npm', 'pack', '--pack-destination', scratch);
  const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
  tarball = join(scratch, `${name}-${version}.tgz`);
  sandbox = await Sandbox.start({ controllers: false, scheduler: false });
}, SLOW);
afterAll(async () => {
  await sandbox?.stop();
  rmSync(scratch, { recursive: true, force: true });
}, SLOW);

it('packs the build, the examples and the chart, and no tests or settings', async () => {
  const paths = (await sh(scratch, 'tar', '-tzf', tarball))
    .split('\n')
    .map((path) => path.replace('package/', ''));

  expect(paths).toEqual(
    expect.arrayContaining([
      'dist/cli/main.js',
      'dist/types/index.d.ts',
      'examples/coder.yaml',
      'infra/chart/Chart.yaml',
      'LICENSE',
    ]),
  );
  expect(paths.filter((path) => /^(test|node_modules|\.serverless)\/|^outboard\.yaml$/.test(path))).toEqual(
    [],
  );
});

describe.each(['tarball', 'git'])('installed from a %s', (origin) => {
  const project = join(scratch, origin);
  const outboard = join(project, 'node_modules/.bin/outboard');
  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, 'package.json'), '{"type": "module"}');
    await sh(
      project,
      'npm',
      'install',
      '--prefer-offline',
      origin === 'git' ? `git+file://${source}` : tarball,
    );
  }, SLOW);

  it('runs the demo to convergence', { timeout: SLOW }, async () => {
    const output = await sh(project, outboard, 'demo', '--once');

    expect(output).toMatch(/CoderProvisioner +coder\/ci +True[^]*Converged/);
  });

  it('reconciles with `outboard run`', async ({ onTestFinished }) => {
    await sandbox.kubectl(
      ['apply', '--server-side', '-f', '-'],
      await sh(project, outboard, 'crds', '--operators', 'coder'),
    );
    await sandbox.admin.applyAll(
      `{apiVersion: coder.com/v1alpha1, kind: CoderProvisioner, metadata: {name: ${origin}}, spec: {controlPlaneRef: {}}}`,
    );

    const run = startProgram(outboard, ['run', '--kubeconfig', sandbox.kubeconfig], { cwd: project });
    onTestFinished(() => run.child.kill('SIGKILL'));

    await expect
      .poll(() => sandbox.kubectl(['get', 'coderprovisioner', origin]))
      .toContain('ControlPlaneUnavailable');
    run.child.kill('SIGTERM');
    expect((await run.exited).code).toBe(0);
  });

  it('can be imported', async () => {
    const script =
      "console.log(typeof (await import('outboard')).declareKind, typeof (await import('outboard/testing')).stopAtEveryCall)";

    expect(await sh(project, process.execPath, '--input-type=module', '-e', script)).toBe(
      'function function\n',
    );
  });
});

describeProject(() => ({
  scratch,
  tarball,
  source,
  stock: join(scratch, 'tarball/node_modules/.bin/outboard'),
}));
