import type { Scene } from './scene.ts';

export const kubeBindScene: Scene = { examples: [], start: async () => ({}) };
