import {
  boundSchemas,
  clusterBindings,
  serviceExports,
  templates,
} from '../../functions/kube-bind/apis/kinds.ts';
import { namesIn } from '../../functions/kube-bind/common/approvals.ts';
import type { KubeObject } from '../../shared/kube/types.ts';
import { MINUTE, SECOND, timestamp } from '../../shared/util/duration.ts';
import type { Admin } from '../control-plane/admin.ts';
import { companionCrd } from '../stand-ins/companion-crd.ts';
import type { Scene } from './scene.ts';

type Shown = KubeObject & { spec?: object; status?: { namespace?: string } };

const DETAILS: Record<string, (object: Shown) => string> = {
  BindableResourcesRequest: ({ status }) => `kubeconfig for namespace ${status?.namespace}`,
  APIServiceExport: ({ spec = {} }) => `grants ${namesIn(spec).join(', ')}`,
  ClusterBinding: () => 'heartbeat from a stand-in konnector',
};

/** Stands in for each consumer's konnector, as far as its heartbeat goes. */
async function sendHeartbeats(admin: Admin): Promise<void> {
  for (const binding of await admin.list(clusterBindings)) {
    if (Date.parse(binding.status?.lastHeartbeatTime ?? '') > Date.now() - MINUTE) continue;
    await admin.patchStatus(clusterBindings, binding, {
      lastHeartbeatTime: timestamp(Date.now()),
      heartbeatInterval: '5m0s',
    });
  }
}

export const kubeBindScene: Scene = {
  crds: [templates, boundSchemas].map(companionCrd),
  examples: ['kube-bind.yaml'],
  async start(sandbox) {
    const { admin } = sandbox;
    // A heartbeat that fails is sent again a second later.
    const timer = setInterval(() => void sendHeartbeats(admin).catch(() => {}), SECOND);
    sandbox.onStop(() => clearInterval(timer));
    return {
      settings: { 'kube-bind': { exports: true } },
      detail: (object) => DETAILS[object.kind]?.(object),
      awaited: async () =>
        (await admin.list(serviceExports)).length > 0 ? undefined : 'the kube-bind export',
    };
  },
};
