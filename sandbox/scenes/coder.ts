import type { Resource } from '../../shared/operator/declaration.ts';
import { StandInImages } from '../fixtures/coder-images.ts';
import type { Scene } from './scene.ts';

type Shown = Partial<Record<'licenseTier' | 'provisionerKeyName', string>> & {
  readyReplicas?: number;
  registered?: boolean;
};

export const coderScene: Scene = {
  examples: ['coder.yaml'],
  async start(sandbox, progress) {
    await StandInImages.start(sandbox, progress);
    return {
      detail({ apiVersion, status }: Partial<Resource>) {
        if (!apiVersion?.startsWith('coder.com/')) return undefined;
        const { readyReplicas = 0, licenseTier, provisionerKeyName, registered } = (status ?? {}) as Shown;
        const facts = [
          licenseTier && `licence: ${licenseTier}`,
          provisionerKeyName && `key: ${provisionerKeyName}`,
          registered && 'registered',
        ];
        return [`${readyReplicas} ready`, ...facts].filter(Boolean).join(', ');
      },
    };
  },
};
