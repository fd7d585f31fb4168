import { supplyHetzner } from '../hetzner/fixture.ts';
import type { Scene } from './scene.ts';

export const hetznerScene: Scene = {
  examples: ['hetzner.yaml'],
  async start(sandbox) {
    const { project, settings, credentials } = await supplyHetzner(sandbox);
    project.bootMs = 1500;
    return {
      settings,
      credentials,
      detail({ kind, metadata }) {
        const server = kind === 'NodeClaim' ? project.serverNamed(metadata.name) : undefined;
        return server && `${server.server_type.name} in ${server.location.name}, Node ${server.name}`;
      },
    };
  },
};
