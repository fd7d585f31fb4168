import { readMessage } from '../../shared/dispatch/inbox.ts';
import { InputError } from '../../shared/util/errors.ts';
import { isJsonObject, parseJson, type JsonObject } from '../../shared/util/json.ts';
import { within, type Located } from './documents.ts';

/** The fields in which Lambda, SQS, EventBridge and CloudWatch Logs list events, or wrap a single one. */
const LISTS = ['Records', 'Messages', 'Entries', 'events'];
const WRAPPERS = ['body', 'Body', 'requestPayload', 'message'];
const OURS = ['detail-type', 'key', 'fanOut', 'sweep'];

export interface SavedEvent {
  /** As a queue would deliver it. */
  message: JsonObject;
  /** Undefined for a sweep, which is for all. */
  cluster?: string;
  /** The queue that it was taken from, if the envelope says. */
  queue?: string;
}

/** The events in files as the AWS console and CLI save them. All are checked before any is sent. */
export function eventsIn(documents: readonly Located[], queue?: string): SavedEvent[] {
  return documents.flatMap((document) => {
    const { where } = document;
    // `--query 'Messages[].Body'` leaves JSON inside text.
    const value = decoded(document.value);
    if (Array.isArray(value))
      return eventsIn(
        value.map((item, index) => within(document, item, index)),
        queue,
      );
    if (!isJsonObject(value))
      throw new InputError(`${where()}: not an event or a recording; see events/samples for some`);
    if (OURS.some((field) => field in value)) return [checked(value, document, queue)];
    if ('DetailType' in value) {
      const event = { source: value.Source, 'detail-type': value.DetailType, detail: decoded(value.Detail) };
      return [checked(event, document, queue)];
    }

    const field = [...LISTS, ...WRAPPERS].find((each) => each in value);
    if (!field) {
      const hint =
        'apiVersion' in value ? 'for a manifest, use `outboard plan -f`' : 'see events/samples for some';
      throw new InputError(`${where()}: not an event or a recording; ${hint}`);
    }
    const inner = decoded(value[field]);
    if (inner === undefined) throw new InputError(`${where([field])}: ${field} does not hold JSON`);
    const from = typeof value.eventSourceARN === 'string' ? value.eventSourceARN.split(':').at(-1) : queue;
    return eventsIn([within(document, inner, field)], from);
  });
}

const decoded = (value: unknown): unknown => (typeof value === 'string' ? parseJson(value) : value);

function checked(value: JsonObject, { where }: Located, queue: string | undefined): SavedEvent {
  // The timer and pass numbers refer to the table of the stage that the message came from, so they are dropped.
  const { at, after, tries, echo, ...message } = value;
  const incoming = readMessage(JSON.stringify(message));
  if (incoming.type === 'malformed')
    throw new InputError(`${where()}: not an event that Outboard reads: ${incoming.reason}`);
  return { message, cluster: 'cluster' in incoming ? incoming.cluster : undefined, queue };
}
