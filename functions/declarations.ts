import type { Declaration } from '../shared/runtime/declaration.ts';
import { added } from './added.ts';
import { declarations as coder } from './coder/declarations.ts';
import { declarations as hetzner } from './hetzner/declarations.ts';
import { declarations as instanceHa } from './instanceha/declarations.ts';
import { declarations as kubeBind } from './kube-bind/declarations.ts';

export const declarations: readonly Declaration[] = [
  ...coder,
  ...hetzner,
  ...instanceHa,
  ...kubeBind,
  ...added.map(({ declaration }) => declaration),
];
