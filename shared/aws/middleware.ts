import type { PassMiddleware } from '../runtime/pass.ts';
import type { Deployment } from './deployment.ts';

/** What goes around every pass in Lambda, outermost first. */
export const deployedMiddleware = (_deployment: Deployment): PassMiddleware[] => [];
