import { functionMode } from '../config/lookup.ts';
import type { PassMiddleware } from '../controller/pass.ts';
import { gate, type GateOptions } from './gate.ts';
import { rateLimit } from './rate-limit.ts';

const byMode: PassMiddleware = async (request, next) =>
  functionMode(request.settings, request.operator.declaration) === 'observe'
    ? (await import('../plan/observe.ts')).observing(request, next)
    : next(request);

/** The middleware that may hold back, slow down or only observe a pass, outermost first. */
export const guards = (options: GateOptions): PassMiddleware[] => [gate(options), rateLimit(), byMode];
