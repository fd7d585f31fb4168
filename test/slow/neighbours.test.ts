import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Drive } from '../../sandbox/testkit/converge.ts';
import { injectFaults } from '../../sandbox/testkit/faults.ts';
import { runPass, runWithMiddleware } from '../../shared/controller/pass.ts';
import { customResourceDefinitions, deployments, services } from '../../shared/kube/kinds.ts';
import { objectPath, PATCH_TYPES } from '../../shared/kube/request.ts';
import { controllerOf, groupOf } from '../../shared/kube/types.ts';
import { isKindOperator } from '../../shared/operator/operator.ts';
import { scenarios } from '../scenarios/index.ts';
import { rigFor, startWorldFor } from '../support/stage.ts';
import { conditionsIn } from '../support/world.ts';

// What Helm, Velero, autoscalers, newer CRDs and people do to every kind.

let world, admin;
beforeAll(async () => {
  world = await startWorldFor(scenarios);
  ({ admin } = world);
});
afterAll(() => world?.stop());

const nameOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;
const reread = async (object) =>
  admin.get(await admin.kindOf(object), object.metadata.name, object.metadata.namespace);
const contentOf = ({ metadata, status, ...content }) => ({ ...content, labels: metadata.labels });

const patchAs = async (fieldManager, object, body, type = 'merge') =>
  admin.connection.json({
    method: 'PATCH',
    path: objectPath(await admin.kindOf(object), object.metadata),
    query: { fieldManager },
    headers: { 'content-type': PATCH_TYPES[type] },
    body,
  });

/** A converged case, its object and that object's children. */
async function converged(rig) {
  const drive = await Drive.prepare(rig);
  await drive.act('create');
  await drive.converge('create');
  const { operator, key } = (await drive.case.keys()).find((each) => each.operator === rig.operator);
  const { kind, children: watches = [] } = operator.declaration;
  const read = () => admin.get(kind, key.name, key.namespace);
  const children = async () => {
    const { uid } = (await read()).metadata;
    const lists = watches.map((each) => admin.list(each.kind, { namespace: key.namespace }).catch(() => []));
    return (await Promise.all(lists)).flat().filter((each) => controllerOf(each)?.uid === uid);
  };
  const request = () => drive.request(operator, key);
  const end = async () => (await drive.act('remove'), drive.converge('remove'));
  return { drive, read, children, request, pass: () => runPass(request()), end };
}

/** As Velero does: no UID, no owner, no status, and its own labels. */
async function restore(object) {
  const { metadata, status, ...content } = object;
  const { name, namespace, annotations } = metadata;
  const labels = { ...metadata.labels, 'velero.io/backup-name': 'nightly' };
  if (object.kind === 'Service')
    content.spec = { ...content.spec, clusterIP: undefined, clusterIPs: undefined };
  const copy = { ...content, metadata: { name, namespace, annotations, labels } };
  return admin.create(await admin.kindOf(object), copy, 'velero-server');
}

async function destroy(object) {
  await patchAs('test', object, { metadata: { finalizers: null } });
  await admin.delete(await admin.kindOf(object), object);
}

const overwriteEntry = ({ data }) => ({
  op: 'replace',
  path: `/data/${Object.keys(data)[0]}`,
  value: 'eA==',
});

const EDITS = {
  Service: () => [{ op: 'replace', path: '/spec/ports/0/port', value: 9999 }],
  Deployment: ({ spec }) => [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'example.com/other' },
    {
      op: 'replace',
      path: `/spec/template/spec/containers/0/env/${spec.template.spec.containers[0].env.findIndex((each) => each.valueFrom)}`,
      value: {
        name: spec.template.spec.containers[0].env.find((each) => each.valueFrom).name,
        value: 'typed',
      },
    },
  ],
  Role: () => [{ op: 'replace', path: '/rules/0/verbs', value: ['deletecollection'] }],
  RoleBinding: () => [{ op: 'replace', path: '/subjects/0/name', value: 'someone' }],
  ConfigMap: () => [{ op: 'replace', path: '/data', value: { other: 'text' } }],
};

for (const scenario of scenarios) {
  const { declaration } = scenario.operator;
  const hasChild = (kind) => declaration.children?.some((each) => each.kind.kind === kind.kind);

  describe(`${declaration.name}`, () => {
    let rig;
    beforeAll(async () => void (rig = await rigFor(world, scenario)));

    it('guarantee 13, bounded effects: passes with no edit buy, delete and rotate nothing', async () => {
      const { drive, end } = await converged(rig);
      const [before, writes] = [await drive.state(), await drive.case.outsideWrites()];

      for (let round = 0; round < 12; round++) {
        drive.clockOffsetMs += 30_000;
        await drive.converge('create');
      }

      expect([await drive.state(), await drive.case.outsideWrites()]).toEqual([before, writes]);
      await end();
    });

    if (!isKindOperator(scenario.operator)) return;

    it('changes no condition for one 429, at whichever call', async () => {
      const { request, read, end } = await converged(rig);
      const before = (await read()).status.conditions;
      const sites = [];
      await runWithMiddleware(request(), [injectFaults(rig.operator, ({ name }) => void sites.push(name))]);

      for (const site of sites) {
        const faults = injectFaults(rig.operator, ({ name }) => (name === site ? '429' : undefined));
        await runWithMiddleware(request(), [faults]);
        expect((await read()).status.conditions, site).toEqual(before);
      }
      await end();
    });

    it('guarantee 14, only what is ours: a field of a newer CRD stalls it, until that is accepted', async () => {
      const { drive, read, children, pass, end } = await converged(rig);
      const { kind } = declaration;
      const crd = await admin.get(customResourceDefinitions, `${kind.plural}.${groupOf(kind)}`);
      const path = '/spec/versions/0/schema/openAPIV3Schema/properties/spec';
      const value = { type: 'object', properties: { url: { type: 'string' } } };
      // A NodeClaim's spec is immutable.
      const mutable = { op: 'add', path: `${path}/x-kubernetes-validations`, value: [] };
      const known = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
      const newer = { op: 'add', path: `${path}/properties`, value: { ...known, newer: value } };
      await patchAs('test', crd, [newer, mutable], 'json');
      const edit = async () => (await patchAs('test', await read(), { spec: { newer: { url: 'x' } } })).spec;
      await expect.poll(edit).toHaveProperty('newer');
      const [before, writes] = [await children(), await drive.case.outsideWrites()];

      const { outcome } = await pass();

      expect(outcome).toMatchObject({
        reason: 'UnknownField',
        message: expect.stringContaining('spec.newer.url'),
      });
      const hasConditions = 'conditions' in declaration.status.shape;
      expect(conditionsIn(await read()).Ready).toBe(hasConditions ? 'False/UnknownField' : undefined);
      expect((await children()).map(contentOf)).toEqual(before.map(contentOf));
      expect(await drive.case.outsideWrites()).toBe(writes);
      expect((await pass()).changes).toEqual([]);

      const accept = (names) => ({
        metadata: { annotations: { 'outboard.dev/accept-unknown-fields': names } },
      });
      await patchAs('test', await read(), accept('spec.newer'));
      await drive.converge('create');
      if (declaration.finalizer) await patchAs('test', await read(), accept(null));
      await end();
    });

    if (declaration.children.length === 0) return;

    it("guarantee 14, only what is ours: Helm's fields on a child stay, through a change too", async () => {
      const { drive, children, end } = await converged(rig);
      const annotations = { 'meta.helm.sh/release-name': 'platform', 'eks.amazonaws.com/role-arn': 'role' };
      const imagePullSecrets = [{ name: 'registry' }];
      const extrasFor = ({ kind }) => (kind === 'ServiceAccount' ? { imagePullSecrets } : {});
      const all = await children();
      expect(all).not.toEqual([]);
      for (const child of all) {
        const metadata = { annotations, labels: { 'app.kubernetes.io/managed-by': 'Helm' } };
        await patchAs('helm', child, { metadata, ...extrasFor(child) });
      }

      await drive.converge('create');
      await drive.act('change');
      await drive.converge('change');

      const uids = all.map(({ metadata }) => metadata.uid);
      for (const child of (await children()).filter(({ metadata }) => uids.includes(metadata.uid)))
        expect(child, nameOf(child)).toMatchObject({ metadata: { annotations }, ...extrasFor(child) });
      await end();
    });

    it('adopts its children after a restore, and rotates nothing', async () => {
      const { drive, read, children, end } = await converged(rig);
      const [object, before, secrets] = [await read(), await children(), await drive.case.secrets()];
      for (const each of [...before, object]) await destroy(each);
      for (const each of [...before, object]) await restore(each);

      await drive.converge('create');

      const after = await children();
      expect(after.map(nameOf)).toEqual(before.map(nameOf));
      const lasting = (all) => all.map(({ data, spec }) => data ?? spec?.template);
      expect(lasting(after)).toEqual(lasting(before));
      expect(new Set(await drive.case.secrets())).toEqual(new Set(secrets));
      await drive.act('change');
      await drive.converge('change');
      await end();
    });

    it('repairs a hand edit of each child', async () => {
      const { drive, children, end } = await converged(rig);
      const before = await children();
      const edits = before.map((child) => {
        const [label] = Object.keys(child.metadata.labels ?? {});
        const path = `/metadata/labels/${label?.replaceAll('/', '~1')}`;
        return (
          EDITS[child.kind]?.(child) ??
          (label ? [{ op: 'remove', path }] : child.data ? [overwriteEntry(child)] : [])
        );
      });
      expect(edits.flat()).not.toEqual([]);

      for (const [index, child] of before.entries())
        await patchAs('kubectl-edit', child, edits[index], 'json');
      await drive.converge('create');

      const ours = (child) =>
        child.kind === 'ConfigMap' ? { ...child, data: { ...child.data, other: undefined } } : child;
      expect((await children()).map(ours).map(contentOf)).toEqual(before.map(contentOf));
      await end();
    });

    if (!hasChild(deployments)) return;

    it('leaves the replicas to a HorizontalPodAutoscaler, through a change too', async () => {
      const { drive, children, pass, end } = await converged(rig);
      const deployment = (await children()).find(({ kind }) => kind === 'Deployment');
      const { name, namespace } = deployment.metadata;
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
      const autoscaler = {
        apiVersion: 'autoscaling/v2',
        kind: 'HorizontalPodAutoscaler',
        metadata: { name },
      };
      await admin.applyAll([{ ...autoscaler, spec: { scaleTargetRef, maxReplicas: 5 } }], namespace);
      await admin.patch(deployments, deployment, { spec: { replicas: 3 } }, 'scale');

      await pass();
      await drive.act('change');
      await pass();

      expect((await reread(deployment)).spec.replicas).toBe(3);
      await end();
    });

    it('reports a ReplicaFailure', async () => {
      const { read, children, pass } = await converged(rig);
      const deployment = (await children()).find(({ kind }) => kind === 'Deployment');
      const { name, namespace } = deployment.metadata;
      const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name } };
      const [made] = await admin.applyAll([{ ...quota, spec: { hard: { pods: '0' } } }], namespace);
      await admin.patchStatus(await admin.kindOf(quota), made, { hard: { pods: '0' }, used: { pods: '0' } });
      if (deployment.spec.replicas === 0) await patchAs('test', await read(), { spec: { replicas: 1 } });
      for (const pod of await admin.list(await admin.kindOf({ apiVersion: 'v1', kind: 'Pod' }), {
        namespace,
      }))
        await admin.delete(await admin.kindOf(pod), pod, { gracePeriodSeconds: 0 });

      await expect.poll(async () => (await pass()).outcome.reason).toBe('ReplicaFailure');

      const ready = (await read()).status.conditions.find(({ type }) => type === 'Ready');
      expect([ready.status, ready.message]).toEqual(['False', expect.stringContaining('exceeded quota')]);
    });

    if (!hasChild(services)) return;

    it('names a child that is stuck, and still repairs the others', async () => {
      const { children, pass, end } = await converged(rig);
      const all = await children();
      const [service, deployment] = ['Service', 'Deployment'].map((kind) =>
        all.find((each) => each.kind === kind),
      );
      const another = {
        apiVersion: 'v1',
        kind: 'Namespace',
        name: service.metadata.namespace,
        controller: true,
      };
      const { uid } = (await reread({ ...another, metadata: { name: another.name } })).metadata;
      await patchAs('another', service, { metadata: { ownerReferences: [{ ...another, uid }] } });
      await patchAs('kubectl-edit', deployment, EDITS.Deployment(deployment), 'json');

      await expect
        .poll(async () => (await pass()).outcome)
        .toMatchObject({
          reason: 'ChildConflict',
          message: expect.stringContaining(nameOf(service)),
        });
      expect((await reread(deployment)).spec.template).toEqual(deployment.spec.template);
      await end();
    });
  });
}
