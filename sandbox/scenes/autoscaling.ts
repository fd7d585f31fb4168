import { deployments } from '../../shared/kube/kinds.ts';
import { supplyHetzner } from '../fixtures/hetzner.ts';
import type { Scene } from './scene.ts';

/** It comes after Hetzner's scene, whose class and settings it uses. */
export const autoscalingScene: Scene = {
  examples: ['autoscaling.yaml'],
  async start(sandbox) {
    const { project } = await supplyHetzner(sandbox);
    return {
      detail({ kind, metadata }) {
        if (kind !== 'NodePool') return undefined;
        const prices = [...project.servers.values()]
          .filter(({ labels }) => labels['karpenter.sh/nodepool'] === metadata.name)
          .map(({ server_type, location }) =>
            server_type.prices.find((each) => each.location === location.name),
          );
        const total = prices.reduce((sum, price) => sum + Number(price?.price_hourly.net), 0);
        return `${prices.length} ${prices.length === 1 ? 'server' : 'servers'} at €${total.toFixed(4)} an hour`;
      },
      async awaited() {
        const web = await sandbox.admin.get(deployments, 'web', 'default');
        const [ready, wanted] = [web?.status?.readyReplicas ?? 0, web?.spec?.replicas ?? 0];
        return ready < wanted ? `Deployment default/web (${ready} of ${wanted} pods ready)` : undefined;
      },
    };
  },
};
