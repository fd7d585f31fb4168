import { recordingToBucket } from '../recording/bucket.ts';
import type { PassMiddleware } from '../runtime/pass.ts';
import { deployedGate } from '../safety/deployed.ts';
import { guards } from '../safety/guards.ts';
import type { Deployment } from './deployment.ts';

/** What goes around every pass in Lambda, outermost first. */
export const deployedMiddleware = (deployment: Deployment): PassMiddleware[] => [
  ...guards(deployedGate(deployment)),
  recordingToBucket(deployment),
];
