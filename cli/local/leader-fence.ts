import type { PassMiddleware } from '../../shared/controller/pass.ts';
import type { Interceptor } from '../../shared/effects/operation.ts';
import { failed } from '../../shared/operator/outcome.ts';
import { Stop } from '../../shared/operator/stop.ts';

/** A pass may outlast our term as leader, and must not write beside the next one. */
export function onlyWhileLeading(leading: () => boolean): PassMiddleware {
  const fence: Interceptor = {
    call: async (operation, proceed) => {
      if (operation.writes && operation.system !== 'cache' && !leading())
        throw new Stop(failed('NotLeading', 'this process no longer holds the Lease, so it writes nothing'));
      return proceed(operation);
    },
  };
  return (request, next) => next({ ...request, taps: [...request.taps, fence] });
}
