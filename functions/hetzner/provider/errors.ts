import {
  CloudRefusedError,
  InsufficientCapacityError,
  NameTakenError,
  OrderRefusedError,
  QuotaExceededError,
} from '../../karpenter/cloud/errors.ts';
import { HetznerError, type Meaning } from '../api/errors.ts';
import { CPU_TYPE, HETZNER } from './profile.ts';

/** Shared and dedicated cores have a quota each. Any other is taken to cover every server type. */
function scopeOf(message: string): Record<string, string> {
  const cpuType = /(shared|dedicated)[ _](core|v?cpu)/i.exec(message)?.[1];
  return cpuType ? { [CPU_TYPE]: cpuType.toLowerCase() } : {};
}

/** The core's error for what Hetzner meant, if the core has one. */
export function coreError(meaning: Meaning, message: string): Error | undefined {
  switch (meaning) {
    case 'no-capacity':
      return new InsufficientCapacityError(message);
    case 'quota':
      return new QuotaExceededError(message, scopeOf(message));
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

/** For an order, every answer has a meaning to the core. */
export const translateRefusal = (error: unknown): unknown =>
  error instanceof HetznerError
    ? (coreError(error.meaning, error.message) ?? new OrderRefusedError(error.message))
    : error;
