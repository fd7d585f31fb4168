import type { Operator } from '../shared/runtime/operator.ts';
import { added } from './added.ts';
import { operators as coder } from './coder/operators.ts';
import { operators as hetzner } from './hetzner/operators.ts';
import { operators as instanceHa } from './instanceha/operators.ts';
import { operators as kubeBind } from './kube-bind/operators.ts';

export const operators: readonly Operator[] = [...coder, ...hetzner, ...instanceHa, ...kubeBind, ...added];
