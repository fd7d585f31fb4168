import { SOURCE_PREFIX } from '../../../../events/names.ts';
import { settingsOf } from '../../../config/lookup.ts';
import { readBatch, type Middleware } from '../../../dispatch/middleware.ts';
import { MINUTE } from '../../../util/duration.ts';
import { isJsonObject, parseJson } from '../../../util/json.ts';
import type { Queue } from '../../../workqueue/queue.ts';
import type { PublishedSettings } from './settings.ts';

const MIN_HOLD_MS = 20_000;
const MAX_HOLD_MS = 5 * MINUTE;

interface Origin {
  cluster?: string;
  /** A forwarder sent it. All other messages are our own. */
  isEvent: boolean;
  /** Another like it will follow: a heartbeat, or a scheduled sweep. */
  repeats: boolean;
}

/** It reads no more of a message than is needed here. The handler checks the rest. */
function originOf(body: string): Origin {
  const value = parseJson(body);
  const { source, key, cluster, sweep, 'detail-type': type } = isJsonObject(value) ? value : {};
  const isEvent = typeof source === 'string' && source.startsWith(SOURCE_PREFIX);
  const named = isEvent ? source.slice(SOURCE_PREFIX.length) : isJsonObject(key) ? key.cluster : cluster;
  return {
    cluster: typeof named === 'string' ? named : undefined,
    isEvent,
    repeats: isEvent ? type === 'Heartbeat' : sweep !== undefined,
  };
}

const isUnknown = ({ cluster }: Origin, { config }: PublishedSettings): boolean =>
  cluster !== undefined && !settingsOf(config, cluster);

function decide(origin: Origin, settings: PublishedSettings): 'handle' | 'hold' | 'drop' {
  if (settings.loaded && !isUnknown(origin, settings)) return 'handle';
  // The cluster may be in settings that we could not read.
  if (settings.problem) return origin.repeats ? 'drop' : 'hold';
  // A stranger's event is set aside by the handler. The timers of a removed cluster just end.
  return origin.isEvent ? 'handle' : 'drop';
}

/**
 * Brings the settings up to date before each batch, and takes out the messages that cannot be handled under them.
 * A held message is sent again with a delay, because failed deliveries would end in the dead-letter queue.
 */
export function admitBySettings(settings: PublishedSettings, queue: Queue): Middleware {
  let holdingSince: number | undefined;
  return {
    async before(request) {
      const records = readBatch(request.event).Records.map((record) => ({
        record,
        origin: originOf(record.body),
      }));
      // Another instance may have seen a new cluster first, and sent us work for it.
      await settings.refresh({ force: records.some(({ origin }) => isUnknown(origin, settings)) });
      const chosen = (verdict: string) =>
        records.filter(({ origin }) => decide(origin, settings) === verdict).map(({ record }) => record);

      holdingSince = settings.problem ? (holdingSince ?? Date.now()) : undefined;
      const heldMs = Date.now() - (holdingSince ?? Date.now());
      const delayMs = Math.min(Math.max(heldMs / 4, MIN_HOLD_MS), MAX_HOLD_MS);
      await queue.send(chosen('hold').map(({ body }) => ({ body, delayMs })));
      request.event = { Records: chosen('handle') };
    },
  };
}

/** A command may follow a publish at once, and must see it. */
export const refreshForDirectCalls = (settings: PublishedSettings): Middleware => ({
  async before({ event }) {
    if (isJsonObject(event) && !('Records' in event)) await settings.refresh({ force: true });
  },
});
