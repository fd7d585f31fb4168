import { modeOf } from '../config/lookup.ts';
import type { PassMiddleware } from '../runtime/pass.ts';
import { gate, type GateOptions } from './gate.ts';
import { slowRunaways } from './pace.ts';

const byMode: PassMiddleware = async (request, next) =>
  modeOf(request.settings, request.operator.declaration.family) === 'observe'
    ? (await import('../plan/observe.ts')).observing(request, next)
    : next(request);

/** Everything that stands between a wake-up and a write, outermost first. */
export const guards = (options: GateOptions): PassMiddleware[] => [gate(options), slowRunaways(), byMode];
