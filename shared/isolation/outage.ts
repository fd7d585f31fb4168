import { Unreachable, type Connection } from '../kube/connection.ts';
import { namespaces } from '../kube/kinds.ts';
import { objectPath } from '../kube/request.ts';
import { ConnectTimeout } from '../util/agent.ts';
import { messageOf } from '../util/errors.ts';
import { isJsonObject } from '../util/json.ts';

export const NO_ANSWER = 'it does not answer';

const BY_CODE: Record<string, string> = {
  ETIMEDOUT: NO_ANSWER,
  ECONNREFUSED: 'it refuses connections',
  ECONNRESET: 'it drops connections',
  EPIPE: 'it drops connections',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
  ENOTFOUND: 'its name does not resolve',
  EAI_AGAIN: 'its name does not resolve',
};
/** What a proxy or a load balancer answers for a server that is down. A 500 is usually about one request. */
const GATEWAY_STATUSES = [502, 503, 504];
const MAX_CAUSES = 5;

/** How an error shows that its server is down, if it does. The words are our own, since an error may hold a secret. */
export function outageInError(error: unknown): string | undefined {
  for (let each = error, depth = 0; each instanceof Error && depth < MAX_CAUSES; each = each.cause, depth++) {
    if (each instanceof ConnectTimeout) return NO_ANSWER;
    if ('code' in each && Object.hasOwn(BY_CODE, String(each.code))) return BY_CODE[String(each.code)];
  }
  return error instanceof Unreachable ? 'it cannot be reached' : undefined;
}

export const statusOf = (reply: unknown): number => (isJsonObject(reply) ? Number(reply.status) : NaN);

export const outageInReply = (reply: unknown): string | undefined =>
  GATEWAY_STATUSES.includes(statusOf(reply)) ? `it answers ${statusOf(reply)}` : undefined;

/** The unit in which time is counted. An event loop that was blocked counts one tick, so our own delay is not blamed on a server. */
export const TICK_MS = 250;

export interface CheckLimits {
  quickMs: number;
  longMs: number;
  /** Asked after `quickMs`: whether the check may go on until `longMs`. */
  mayGoOn(): Promise<boolean>;
  /** Ends the check with no verdict. */
  signal: AbortSignal;
}

/** `/version` would also be answered by an API server that has lost its etcd. Every function may read this object. */
const CHECK = { method: 'GET', path: objectPath(namespaces, { name: 'kube-system' }) } as const;

export type Health = { type: 'up' } | { type: 'down'; cause: string } | { type: 'unknown' };

/**
 * Asks the API server something trivial. This tells a dead cluster from a slow request, and from a hung service
 * behind its proxy. Credentials that cannot be loaded or are refused concern one function, and are no outage.
 */
export async function checkApiServer(connection: Connection, limits: CheckLimits): Promise<Health> {
  const timeUp = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    await connection.endpoint();
    let waitedMs = 0;
    timer = setInterval(() => {
      waitedMs += TICK_MS;
      if (waitedMs >= limits.longMs) timeUp.abort();
      else if (waitedMs === limits.quickMs) void limits.mayGoOn().then((may) => may || timeUp.abort());
    }, TICK_MS);
    const { status } = await connection.send(CHECK, AbortSignal.any([timeUp.signal, limits.signal]));
    return status >= 500 ? { type: 'down', cause: `it answers ${status}` } : { type: 'up' };
  } catch (error) {
    if (limits.signal.aborted) return { type: 'unknown' };
    if (timeUp.signal.aborted) return { type: 'down', cause: NO_ANSWER };
    // This message names the address and the fix, and holds no secret.
    return error instanceof Unreachable ? { type: 'down', cause: messageOf(error) } : { type: 'unknown' };
  } finally {
    clearInterval(timer);
  }
}
