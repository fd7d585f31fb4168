import { randomUUID } from 'node:crypto';
import { StandInServer } from '../../sandbox/stand-ins/http.ts';

/** A stand-in for EventBridge, with one bus. As on AWS, events for any other bus are accepted and dropped. */
export class StandInBus extends StandInServer {
  name = 'outboard-test';
  /** `{ source, type, detail, at }` */
  events = [];

  answer({ headers, body }) {
    if (headers['x-amz-target'] === 'AWSEvents.DescribeEventBus') {
      const missing = {
        __type: 'ResourceNotFoundException',
        message: `Event bus ${body.Name} does not exist.`,
      };
      return body.Name === this.name
        ? { status: 200, body: { Name: this.name } }
        : { status: 400, body: missing };
    }
    if (body.Entries.length > 10) return { status: 400, body: { __type: 'ValidationException' } };
    for (const { EventBusName, Source, DetailType, Detail } of body.Entries) {
      const event = { source: Source, type: DetailType, detail: JSON.parse(Detail), at: performance.now() };
      if (EventBusName === this.name) this.events.push(event);
    }
    return {
      status: 200,
      body: { FailedEntryCount: 0, Entries: body.Entries.map(() => ({ EventId: randomUUID() })) },
    };
  }

  detailsOf(type) {
    return this.events.filter((each) => each.type === type).map(({ detail }) => detail);
  }
}
