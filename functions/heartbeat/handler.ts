import { batchHandler, type Handler } from '../../shared/dispatch/chain.ts';
import { servicesOf } from '../../shared/platform/aws/lambda/services.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';
import { recordHeartbeat } from './record.ts';

let started: Handler | undefined;

function start(): Handler {
  const services = servicesOf(HEARTBEAT_FUNCTION);
  return batchHandler(
    services,
    ({ log }) =>
      (body) =>
        recordHeartbeat({ ...services, log }, body),
  );
}

export const handler: Handler = async (event, context) => (started ??= start())(event, context);
