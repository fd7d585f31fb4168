import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { declarations } from '../../functions/declarations.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import { freePort } from '../../sandbox/control-plane/daemon.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { serviceAccounts } from '../../shared/kube/kinds.ts';
import { runCli, startCli } from '../support/cli.ts';
import { hasUpstream, upstream } from '../support/upstream.ts';

let sandbox;
beforeAll(async () => {
  sandbox = await Sandbox.start({ controllers: false, scheduler: false });
  const { stdout } = await runCli(['crds', '--enable', 'kube-bind.exports']);
  await sandbox.kubectl(['apply', '--server-side', '-f', '-'], stdout);
});
afterAll(() => sandbox?.stop());

const ours = crdsOf(declarations);
const file = (name, content) => {
  writeFileSync(join(sandbox.folder, name), content);
  return join(sandbox.folder, name);
};

/** The paths of a schema's fields. A node that keeps unknown fields ends in `.*`. */
function fieldsOf(schema, path = '') {
  const below = [
    ...Object.entries(schema.properties ?? {}).map(([name, each]) => [`${path}.${name}`, each]),
    ...[schema.items, schema.additionalProperties]
      .filter((each) => typeof each === 'object')
      .map((each) => [`${path}.[]`, each]),
  ];
  const open = schema['x-kubernetes-preserve-unknown-fields'] ? [`${path}.*`] : [];
  return [path, ...open, ...below.flatMap(([name, each]) => fieldsOf(each, name))];
}
const schemaOf = (crd) => crd.spec.versions.find(({ storage }) => storage).schema.openAPIV3Schema;

describe('outboard crds', () => {
  it('gives kubectl descriptions and printer columns', async () => {
    const explain = () => sandbox.kubectl(['explain', 'coderprovisioner.spec.key']);
    await expect.poll(explain).toContain('The Secret that keeps it');

    await sandbox.admin.applyAll(
      '{apiVersion: coder.com/v1alpha1, kind: CoderProvisioner, metadata: {name: a}, spec: {controlPlaneRef: {}}}',
    );
    expect(await sandbox.kubectl(['get', 'coderprovisioners'])).toMatch(
      /^NAME +PHASE +REPLICAS +REASON +READY +AGE/,
    );
  });

  it('describes every field', () => {
    const undescribed = (schema, path) => [
      ...Object.entries(schema.properties ?? {}).flatMap(([name, each]) => [
        ...(each.description || name === 'metadata' ? [] : [`${path}.${name}`]),
        ...undescribed(each, `${path}.${name}`),
      ]),
      ...(schema.items ? undescribed(schema.items, path) : []),
    ];

    expect(ours.flatMap((crd) => undescribed(schemaOf(crd), crd.spec.names.kind))).toEqual([]);
  });

  describe.skipIf(!hasUpstream)("against upstream's", () => {
    const families = ['coder', 'hetzner', 'instanceha', 'kube-bind'];
    const isOurs = (kind) => ours.some(({ spec }) => spec.names.kind === kind);

    it('keeps every field of their CRDs', () => {
      const theirs = [...families.map((each) => `${each}/crds`), 'coder/crds-seed', 'hetzner/crds-optional']
        .flatMap(upstream)
        .filter(({ spec }) => isOurs(spec.names.kind));
      const lost = theirs.flatMap((crd) => {
        const kept = fieldsOf(schemaOf(ours.find(({ metadata }) => metadata.name === crd.metadata.name)));
        const keeps = (path) =>
          kept.some((each) => each === path || (each.endsWith('*') && path.startsWith(each.slice(0, -1))));
        return fieldsOf(schemaOf(crd))
          .filter((path) => !keeps(path))
          .map((path) => crd.spec.names.kind + path);
      });

      expect(theirs).toHaveLength(ours.length + 1);
      expect(lost).toEqual([]);
    });

    it('accepts their samples whole', async () => {
      const folders = [
        ...families.map((each) => `${each}/samples`),
        'coder/samples/seed',
        'coder/samples/cloudnativepg',
      ];
      const samples = folders.flatMap(upstream).filter(({ kind }) => isOurs(kind));
      expect(samples.length).toBeGreaterThanOrEqual(ours.length);

      for (const [index, sample] of samples.entries()) {
        const [stored] = await sandbox.admin.applyAll([{ ...sample, metadata: { name: `sample-${index}` } }]);
        expect(stored.spec).toMatchObject(sample.spec);
      }
    });
  });
});

describe('outboard run', () => {
  it('reconciles, answers probes, and leaves cleanly on SIGTERM', async ({ onTestFinished }) => {
    const port = await freePort();
    const run = startCli([
      'run',
      '--kubeconfig',
      sandbox.kubeconfig,
      '--health-address',
      `127.0.0.1:${port}`,
    ]);
    onTestFinished(() => run.child.kill('SIGKILL'));
    const page = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

    await expect
      .poll(() => sandbox.kubectl(['get', 'coderprovisioner', 'a']))
      .toContain('ControlPlaneUnavailable');
    await expect.poll(() => page('/readyz')).toBe('ok\n');
    await expect
      .poll(() => page('/metrics'))
      .toContain('outboard_passes_total{function="coder-provisioner",outcome="stalled"}');
    run.child.kill('SIGTERM');

    const { code, stdout } = await run.exited;
    expect(code).toBe(0);
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).service),
    ).toContain('outboard');
  });

  const changed = (name, from, to) => file(name, readFileSync(sandbox.kubeconfig, 'utf8').replace(from, to));
  const withoutRights = async () => {
    await sandbox.admin.apply(serviceAccounts, { metadata: { name: 'nobody', namespace: 'default' } });
    return sandbox.kubeconfigFor('nobody', 'default');
  };

  it.for([
    ['no kubeconfig', () => [], 2, /no kubeconfig at .*; pass --kubeconfig/],
    [
      'a kubeconfig that is not there',
      () => ['--kubeconfig', 'nowhere'],
      2,
      /no such file; pass --kubeconfig/,
    ],
    [
      'a broken kubeconfig',
      () => ['--kubeconfig', file('broken', 'clusters: [\n')],
      2,
      /broken:\d+: .*; .*--kubeconfig/,
    ],
    [
      'an unknown context',
      () => ['--kubeconfig', sandbox.kubeconfig, '--context', 'x'],
      2,
      /pass --context with one of sandbox/,
    ],
    [
      'an expired token',
      () => ['--kubeconfig', changed('expired', /"token": "\w+"/, '"token": "old"')],
      1,
      /401.*renew/,
    ],
    [
      'an unreachable cluster',
      () => ['--kubeconfig', changed('away', /127.0.0.1:\d+/, '127.0.0.1:1')],
      1,
      /cannot reach the cluster at .*; check/,
    ],
    [
      'a missing permission',
      async () => ['--kubeconfig', await withoutRights()],
      1,
      /cannot \w+ resource .*outboard rbac/,
    ],
    [
      'a mistake in the settings',
      () => ['--config', file('outboard.yaml', 'clustres: {}\n')],
      2,
      /outboard.yaml:1: .*clustres/,
    ],
  ])('gives one line with cause and fix for %s', async ([, args, exitCode, message]) => {
    const { code, stderr } = await runCli(['run', ...(await args())]);

    expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(message)]);
    expect(code).toBe(exitCode);
  });
});

it('has --help with an example for every command, and exit code 2 for wrong use', async () => {
  const commands = [...(await runCli(['--help'])).stdout.matchAll(/^ {2}(?!help|outboard)([a-z]+) /gm)].map(
    ([, name]) => name,
  );
  expect(commands.length).toBeGreaterThan(10);

  for (const command of commands) {
    expect(await runCli([command, '--help']), command).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Example:'),
    });
  }
  expect([(await runCli(['nonsense'])).code, (await runCli(['crds', '-o', 'xml'])).code]).toEqual([2, 2]);
});
