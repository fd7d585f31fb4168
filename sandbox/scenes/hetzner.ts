import { supplyHetzner } from '../fixtures/hetzner.ts';
import type { Scene } from './scene.ts';

export const hetznerScene: Scene = {
  examples: ['hetzner.yaml'],
  async start(sandbox) {
    const { hetzner, project, settings, credentials } = await supplyHetzner(sandbox);
    project.bootMs = 1500;
    return {
      settings,
      credentials,
      environment: {
        HCLOUD_TOKEN: hetzner.token,
        HCLOUD_ENDPOINT: hetzner.endpoint,
        CLUSTER_NAME: settings.hetzner.clusterName,
      },
      detail({ kind, metadata }) {
        const server = kind === 'NodeClaim' ? project.serverNamed(metadata.name) : undefined;
        return server && `${server.server_type.name} in ${server.location.name}, Node ${server.name}`;
      },
    };
  },
};
