import type { Scene } from './scene.ts';

export const instanceHaScene: Scene = { examples: [], start: async () => ({}) };
