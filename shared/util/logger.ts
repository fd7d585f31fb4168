import { Logger } from '@aws-lambda-powertools/logger';
import { MAX_ERROR_TEXT } from './errors.ts';
import { mapLeaves, type JsonObject } from './json.ts';
import type { Log } from './telemetry.ts';
import { escapeControls, shortened } from './text.ts';

/** A message, or any text among its fields, may quote a server's answer. */
const safe = (text: string): string => escapeControls(shortened(text, 2 * MAX_ERROR_TEXT));

/** One JSON object per line. `POWERTOOLS_LOG_LEVEL` sets the level. */
export function structuredLog(): Log {
  const logger = new Logger({ serviceName: 'outboard' });
  const at =
    (level: keyof Log): Log['info'] =>
    (message, fields = {}) =>
      logger[level](
        safe(message),
        mapLeaves(fields, (leaf) => (typeof leaf === 'string' ? safe(leaf) : leaf)) as JsonObject,
      );
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
