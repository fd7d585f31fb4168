import type { PassMiddleware } from '../../shared/controller/pass.ts';
import { CallFailed, type Interceptor, type Operation } from '../../shared/effects/operation.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import type { Reply } from '../../shared/util/http.ts';

/** For `stale read`, a whole other pass over the same key runs just before the call, as after a lost lease. */
export const FAULTS = ['stop before', 'stop after', '409', '429', '500', 'lost reply', 'stale read'] as const;
export type Fault = (typeof FAULTS)[number];

/** A call, named so that the same one in another case has the same name. */
export interface CallSite {
  name: string;
  writes: boolean;
}

const REFUSALS = {
  409: { reason: 'Conflict', code: 'conflict' },
  429: { reason: 'TooManyRequests', code: 'rate_limit_exceeded' },
  500: { reason: 'InternalError', code: 'server_error' },
};

/** Shows each call of one function's passes to `choose`, and strikes it with the fault that it returns. */
export function injectFaults(
  target: Operator,
  choose: (site: CallSite) => Fault | undefined,
): PassMiddleware {
  return (request, next) => {
    if (request.operator.declaration.name !== target.declaration.name) return next(request);
    return next({ ...request, taps: [...request.taps, faultInterceptor(choose, () => next(request))] });
  };
}

function faultInterceptor(
  choose: (site: CallSite) => Fault | undefined,
  overtake: () => Promise<unknown>,
): Interceptor {
  const seen = new Map<string, number>();
  let stopped = false;
  return {
    async call<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T> {
      // A dead function makes no more calls, not even to save its status.
      if (stopped) throw new CallFailed('the function was stopped');
      const shape = shapeOf(operation);
      seen.set(shape, (seen.get(shape) ?? 0) + 1);
      const fault = choose({ name: `${shape} #${seen.get(shape)}`, writes: operation.writes });
      if (fault === 'stale read') await overtake();
      if (!fault || fault === 'stale read') return next(operation);

      stopped = fault === 'stop before' || fault === 'stop after';
      if (fault === 'stop after' || fault === 'lost reply') await next(operation);
      else if (fault !== 'stop before' && operation.http) return refusal(operation.system, fault) as T;
      throw new CallFailed(`injected fault: ${fault}`);
    },
  };
}

/** Path segments and values with a digit in them are IDs or generated names, and differ between cases. */
const shapeOf = ({ system, target, writes }: Operation<unknown>): string =>
  `${system} ${writes ? 'write' : 'read'} ${target.replace(/[^\s/=&?]*\d[^\s/=&?]*/g, '*')}`;

function refusal(system: string, status: '409' | '429' | '500'): Reply {
  const { reason, code } = REFUSALS[status];
  const message = `injected fault: ${status}`;
  const body =
    system === 'kube' ? { kind: 'Status', reason, message } : { message, error: { code, message } };
  return { status: Number(status), body };
}
