import { batchHandler, type Handler } from '../../shared/dispatch/chain.ts';
import { admitBySettings } from '../../shared/platform/aws/lambda/admission.ts';
import { servicesOf, type Services } from '../../shared/platform/aws/lambda/services.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';
import { together } from '../../shared/util/concurrency.ts';
import { countNotReady } from './not-ready.ts';
import { recordHeartbeat } from './record.ts';
import { countSilence, isSweep } from './silence.ts';

let started: Handler | undefined;

async function count(services: Services): Promise<void> {
  await together([countSilence(services), countNotReady(services)]);
}

function start(): Handler {
  const services = servicesOf(HEARTBEAT_FUNCTION);
  return batchHandler(
    { ...services, beforeParsing: [admitBySettings(services.settings, services.queue)] },
    ({ log }) =>
      (body) =>
        isSweep(body) ? count({ ...services, log }) : recordHeartbeat({ ...services, log }, body),
  );
}

export const handler: Handler = async (event, context) => (started ??= start())(event, context);
