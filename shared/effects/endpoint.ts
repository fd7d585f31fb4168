import type { Operation } from './operation.ts';

/** The endpoint of every call to the cluster itself. A service behind its proxy is an endpoint of its own. */
export const API_SERVER = 'the API server';

const MAX_NAME = 200;
const HOST_IN_URL = /\b[a-z][a-z\d+.-]{0,15}:\/\/(?:[^/\s]*@)?([^/\s?#]+)/i;

/** The server that an operation calls. Undefined for the cache. */
export function endpointOf({ system, target, endpoint }: Operation<unknown>): string | undefined {
  if (system === 'cache') return undefined;
  if (system === 'kube') return API_SERVER;
  const host = endpoint ? undefined : HOST_IN_URL.exec(target.slice(0, 2000))?.[1];
  return (endpoint || (host ? `${system} at ${host}` : system)).replace(/\s+/g, ' ').slice(0, MAX_NAME);
}

const BREAKER_OPEN = 'Outboard has stopped calling it, tests it regularly, and continues when it answers';

/** What an object behind an open circuit breaker says. It has no clock in it, so it is written once. */
export const breakerMessage = (endpoint: string, cause: string): string =>
  `${endpoint} is unavailable (${cause}); ${BREAKER_OPEN}`;

export const mentionsOpenBreaker = (message = ''): boolean => message.includes(BREAKER_OPEN);

/** The error of the calls of a pass that is ended early, to run again later. */
export const CUT_SHORT = 'the pass was cut short to make room for others';

/** Whether a pass failed only because the runtime did not let its calls through. */
export const wasHeldBack = (message: string): boolean =>
  mentionsOpenBreaker(message) || message.includes(CUT_SHORT);
