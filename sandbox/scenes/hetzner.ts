import type { Scene } from './scene.ts';

export const hetznerScene: Scene = { examples: [], start: async () => ({}) };
