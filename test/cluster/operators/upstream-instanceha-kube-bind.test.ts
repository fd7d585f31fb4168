import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { BUILT_IN_IMAGE } from '../../../functions/instanceha/instanceha/deployment.ts';
import { instanceHaOperator } from '../../../functions/instanceha/instanceha/reconciler.ts';
import { exportRequests } from '../../../functions/kube-bind/apis/kinds.ts';
import { requestOperator } from '../../../functions/kube-bind/request/reconciler.ts';
import { crdOf } from '../../../infra/manifests/crds.ts';
import { secrets } from '../../../shared/kube/kinds.ts';
import { instanceHaIn } from '../../support/operators/instanceha.ts';
import { hasUpstream, upstream, upstreamPath } from '../../support/upstream.ts';
import { startWorld, textOf } from '../../support/world.ts';

const operators = [instanceHaOperator, requestOperator];

/** `spec.auth.applicationCredentialSecret: string`, and so on. */
const fieldsOf = (schema, path = '') => [
  `${path}: ${schema.type}`,
  ...Object.entries(schema.properties ?? {}).flatMap(([name, each]) => fieldsOf(each, `${path}.${name}`)),
  ...(schema.items ? fieldsOf(schema.items, `${path}[]`) : []),
];

describe.skipIf(!hasUpstream)("on upstream's CRDs and samples", () => {
  const crds = [...upstream('instanceha/crds'), ...upstream('kube-bind/crds')];
  let world;
  beforeAll(async () => {
    world = await startWorld({ operators, crds });
    await world.run();
  });
  afterAll(() => world?.stop());

  it.for(operators)("our CRD for $declaration.name has upstream's fields", ({ declaration }) => {
    const ours = crdOf(declaration);
    const theirs = crds.find(({ metadata }) => metadata.name === ours.metadata.name);
    const fields = (crd) => fieldsOf(crd.spec.versions.at(-1).schema.openAPIV3Schema).sort();

    expect(fields(ours)).toEqual(fields(theirs));
  });

  it('runs the InstanceHa sample, and rotates its key', async () => {
    const ha = instanceHaIn(world.admin, await world.namespace(), 'instanceha');
    await ha.supply();
    await ha.put(secrets, 'combined-ca-bundle', { 'tls-ca-bundle.pem': 'bundle' });
    await world.sandbox.kubectl([
      'create',
      '--validate=false',
      '-n',
      ha.namespace,
      '-f',
      upstreamPath('instanceha/samples'),
    ]);
    await expect.poll(() => ha.condition('Ready')).toBe('True/Ready: Setup complete');
    expect((await ha.template()).spec.containers[0].image).toBe(BUILT_IN_IMAGE);

    const before = await ha.keys();
    await ha.askForRotation();
    await expect
      .poll(ha.keys)
      .toEqual({ 'hmac-key': expect.not.stringMatching(before['hmac-key']), 'hmac-key-previous': '' });

    await ha.edit({ topologyRef: { name: 'topology-sample' }, networkAttachments: ['foo-conf'] });
    await expect.poll(() => ha.condition('TopologyReady')).toContain('True');
    expect(JSON.stringify((await ha.template()).metadata.annotations)).toContain('foo-conf');
    expect(
      (await world.pass(instanceHaOperator, ha)).changes.filter((words) => !words.includes('status')),
    ).toEqual([]);
    await world.expectSoundStatus(ha.namespace);
  });

  it('answers the request sample, and asks for the export of each sample template', async () => {
    const { admin } = world;
    const { kind } = requestOperator.declaration;
    const [sample] = await admin.applyAll(upstream('kube-bind/samples/bindableresourcesrequest.yaml'));
    const phase = async (name) => (await admin.get(kind, name, 'default')).status.phase;
    await expect.poll(() => phase(sample.metadata.name)).toBe('Succeeded');
    const { response } = textOf(await admin.get(secrets, `${sample.metadata.name}-response`, 'default'));
    expect(atob(JSON.parse(response).kubeconfig)).toContain('namespace: cluster-1iax4hdl6mmvc');

    for (const name of ['cowboys', 'sheriffs']) {
      const [template] = await admin.applyAll(upstream(`kube-bind/samples/template-${name}.yaml`));
      const spec = { ...sample.spec, kubeconfigSecretRef: undefined, templateRef: { name } };
      await admin.create(kind, { metadata: { name, namespace: 'default' }, spec });
      await expect.poll(() => phase(name)).toBe('Succeeded');
      const { scope, description, ...exported } = template.spec;
      expect((await admin.get(exportRequests, name, 'cluster-1iax4hdl6mmvc')).spec).toEqual(exported);
    }
    expect(await admin.list(exportRequests)).toHaveLength(2);
    await world.expectSoundStatus('default');
  });
});
