import {
  CloudRefusedError,
  InsufficientCapacityError,
  NameTakenError,
  QuotaExceededError,
} from '../../karpenter/cloud/errors.ts';
import { HetznerError, type Meaning } from '../api/errors.ts';
import { HETZNER } from './profile.ts';

/** The core's error for what Hetzner meant, if the core has one. */
export function coreError(meaning: Meaning, message: string): Error | undefined {
  switch (meaning) {
    case 'no-capacity':
      return new InsufficientCapacityError(message);
    case 'quota':
      return new QuotaExceededError(message);
    case 'name-taken':
      return new NameTakenError(message);
    case 'needs-person':
      return new CloudRefusedError(HETZNER, message);
    // A 404 can be about an image or a route, so only `get` and `delete` take it for a server that is gone.
    default:
      return undefined;
  }
}

export const translateError = (error: unknown): unknown =>
  (error instanceof HetznerError && coreError(error.meaning, error.message)) || error;
