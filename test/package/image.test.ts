import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { ensurePrograms, findProgram } from '../../sandbox/control-plane/programs.ts';
import { secrets } from '../../shared/kube/kinds.ts';
import { NODE_24 } from '../support/aws/runtime-client.ts';
import { startProgram } from '../support/cli.ts';
import { startWorldForForwarder } from '../support/forwarding.ts';
import { Service } from '../support/service.ts';
import { StandInBus } from '../support/stand-in-bus.ts';

const canBuild = findProgram('buildah') || process.env.CI;
if (!canBuild) console.warn('SKIPPED: building the image. Install buildah.');

const folder = mkdtempSync(join(tmpdir(), 'outboard-image-'));
// These two need no privileges and no daemon.
const STORE = ['--root', join(folder, 'store'), '--runroot', join(folder, 'run'), '--storage-driver', 'vfs'];
const env = { BUILDAH_ISOLATION: 'chroot' };
const output = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' }).trim();

async function buildah(...args) {
  const { code, stdout, stderr } = await startProgram('buildah', [...STORE, ...args], { env }).exited;
  if (code !== 0) throw new Error(`buildah ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return stdout.trim();
}

/** Stands in for the `node:24` image, so that no registry is needed: Node 24, npm, a shell and their libraries. */
async function buildBase() {
  const node = (await ensurePrograms(NODE_24))('node');
  const prefix = dirname(dirname(node));
  const root = join(folder, 'base');
  const programs = [node, '/bin/sh', '/usr/bin/env'];
  const libraries = output('ldd', ...programs).match(/\/\S+(?= \(0x)/g);
  const inImage = (path) => join(root, path.replace(prefix, '/usr/local'));
  for (const path of new Set([...programs, ...libraries])) cpSync(path, inImage(path), { dereference: true });
  for (const path of ['bin/npm', 'lib/node_modules/npm'])
    cpSync(join(prefix, path), join(root, 'usr/local', path), { recursive: true, verbatimSymlinks: true });
  mkdirSync(join(root, 'tmp'));

  const container = await buildah('from', 'scratch');
  await buildah('add', container, root, '/');
  // The packages come from this machine's npm cache, which `npm ci` has filled.
  const variables = [
    'PATH=/usr/local/bin:/usr/bin:/bin',
    'npm_config_offline=true',
    'npm_config_cache=/npm-cache',
    `npm_config_registry=${output('npm', 'config', 'get', 'registry')}`,
  ];
  await buildah('config', ...variables.flatMap((each) => ['--env', each]), container);
  await buildah('commit', '--rm', '--disable-compression', container, 'base');
}

describe.runIf(canBuild)('the image', () => {
  let container, config;

  beforeAll(async () => {
    await buildBase();
    const cache = `${output('npm', 'config', 'get', 'cache')}:/npm-cache`;
    const files = ['--file', 'infra/Dockerfile', '--ignorefile', 'infra/Dockerfile.dockerignore'];
    const base = ['--pull-never', '--build-arg', 'BASE=localhost/base'];
    await buildah('build', ...files, ...base, '--volume', cache, '--tag', 'outboard', '.');
    container = await buildah('from', '--pull-never', 'outboard');
    ({ config } = JSON.parse(await buildah('inspect', '--type', 'image', 'outboard')).OCIv1);
  }, 900_000);

  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  it('holds the bundle and no sources, and does not run as root', async () => {
    const script = 'console.log(JSON.stringify([process.getuid(), fs.readdirSync("/app")]))';

    const printed = await buildah('run', container, '--', 'node', '-e', script);

    expect(JSON.parse(printed)).toEqual([1000, ['LICENSE', 'dist', 'package.json']]);
  });

  it('forwards a change from a real API server', async () => {
    const world = await startWorldForForwarder();
    onTestFinished(() => world.stop());
    const bus = await new StandInBus().start();
    onTestFinished(() => bus.stop());
    await buildah('copy', '--chmod', '644', container, world.kubeconfig, '/kubeconfig');
    const aws = Object.entries({ ...process.env, AWS_ENDPOINT_URL: bus.url })
      .filter(([name]) => name.startsWith('AWS_'))
      .flatMap(([name, value]) => ['--env', `${name}=${value}`]);
    const forward = ['forward', '--cluster', 'eu', '--bus', bus.name, '--kubeconfig', '/kubeconfig'];

    const run = ['run', ...aws, container, '--', ...config.Entrypoint, ...forward];
    const forwarder = new Service('buildah', [...STORE, ...run], { env });
    onTestFinished(() => forwarder.stop());
    await forwarder.until('its watches are live', () =>
      bus.detailsOf('Heartbeat').some(({ ready }) => ready),
    );
    await world.admin.create(secrets, { metadata: { name: 'changed', namespace: 'default' } });

    await expect
      .poll(() => bus.detailsOf('ObjectChanged'))
      .toContainEqual(expect.objectContaining({ kind: 'Secret', name: 'changed' }));
  });
});
