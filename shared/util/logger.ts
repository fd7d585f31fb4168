import { Logger } from '@aws-lambda-powertools/logger';
import type { Log } from './telemetry.ts';

/** One JSON object per line. `POWERTOOLS_LOG_LEVEL` sets the level. */
export function structuredLog(): Log {
  const logger = new Logger({ serviceName: 'outboard' });
  return {
    debug: (message, fields = {}) => logger.debug(message, fields),
    info: (message, fields = {}) => logger.info(message, fields),
    warn: (message, fields = {}) => logger.warn(message, fields),
    error: (message, fields = {}) => logger.error(message, fields),
  };
}
