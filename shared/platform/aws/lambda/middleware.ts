import type { PassMiddleware } from '../../../controller/pass.ts';
import { guards } from '../../../safety/guards.ts';
import type { Deployment } from '../stage/deployment.ts';
import { deployedGate } from '../stage/safety.ts';
import { recordingToBucket } from './recordings.ts';

/** What goes around every pass in Lambda, outermost first. */
export const deployedMiddleware = (deployment: Deployment): PassMiddleware[] => [
  ...guards(deployedGate(deployment)),
  recordingToBucket(deployment),
];
