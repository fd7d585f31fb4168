import type { Declaration } from '../shared/operator/declaration.ts';
import { descriptors } from './descriptors.ts';

export const declarations: readonly Declaration[] = descriptors.flatMap((each) => each.declarations);
