import { randomBytes } from 'node:crypto';
import { pods, secrets, services } from '../../shared/kube/kinds.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { PAUSED } from '../../shared/runtime/object-pass.ts';
import { eventually } from '../daemon.ts';
import { SANDBOX_NODE } from '../kubelet.ts';
import type { Sandbox } from '../sandbox.ts';
import { StandInCoder } from './server.ts';

const controlPlanes = namespacedKind('coder.com/v1alpha1', 'CoderControlPlane');

/**
 * A stand-in Coder behind a Service, with the token and the CoderControlPlane status that its operator
 * would leave: for running provisioners on their own.
 */
export async function supplyControlPlane(sandbox: Sandbox, namespace: string, name = 'coder') {
  const { admin } = sandbox;
  const coder = await new StandInCoder().start();
  sandbox.onStop(() => coder.stop());
  const token = `standin000-${randomBytes(11).toString('hex')}`;
  coder.tokens.set(token, 'owner');

  const labels = { 'stand-in-coder': name };
  const containers = [{ name: 'coder', image: 'stand-in' }];
  const pod = await admin.create(pods, {
    metadata: { name, namespace, labels },
    spec: { nodeName: SANDBOX_NODE, containers },
  });
  sandbox.network.route((ip) =>
    sandbox.kubelet.podAt(ip)?.metadata.uid === pod.metadata.uid ? coder.port : undefined,
  );
  const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
  await admin.apply(services, { metadata: { name, namespace }, spec: { selector: labels, ports } });
  await admin.apply(secrets, {
    metadata: { name: `${name}-operator-token`, namespace },
    stringData: { token },
  });

  const path = `/api/v1/namespaces/${namespace}/services/http:${name}:80/proxy/api/v2/entitlements`;
  await eventually('the stand-in Coder', () => admin.connection.json({ method: 'GET', path }));
  coder.calls.length = 0;

  const plane = await admin.apply(controlPlanes, {
    // Should the control plane's own operator be running, it leaves this one alone.
    metadata: { name, namespace, annotations: { [PAUSED]: 'true' } },
    spec: { image: 'ghcr.io/coder/coder:v2.30.0' },
  });
  await admin.patchStatus(controlPlanes, plane, {
    phase: 'Ready',
    url: `http://${name}.${namespace}.svc.cluster.local:80`,
    operatorAccessReady: true,
    operatorTokenSecretRef: { name: `${name}-operator-token`, key: 'token' },
  });
  return { coder, token, plane };
}
