import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { DescribeEventBusCommand, EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { mockClient } from 'aws-sdk-client-mock';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { EventBridgeBus } from '../../forwarder/eventbridge.ts';
import { Fingerprints } from '../../forwarder/fingerprints.ts';
import { Outbox, OUTBOX_CAPACITY } from '../../forwarder/outbox.ts';
import { observer } from '../support/observer.ts';

const SOURCE = 'outboard.cluster.test';
const eventBridge = mockClient(EventBridgeClient);

describe('the outbox', () => {
  let outbox, seen, stop, accepted;
  const push = (count, from = 0) => {
    for (let name = from; name < from + count; name++)
      outbox.push({ source: SOURCE, 'detail-type': 'ObjectChanged', detail: { name } });
  };
  const callSizes = () =>
    eventBridge.commandCalls(PutEventsCommand).map(({ args }) => args[0].input.Entries.length);
  const range = (count) => [...Array(count).keys()];
  /** `refusal` gives the error code for an entry, if it is to be refused. */
  const answer = (refusal = () => undefined) =>
    eventBridge.on(PutEventsCommand).callsFake(async ({ Entries }) => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      const results = Entries.map(({ DetailType, Detail }) => {
        const name = JSON.parse(Detail).name ?? DetailType;
        const ErrorCode = refusal(name);
        return ErrorCode ? { ErrorCode, ErrorMessage: 'refused' } : { EventId: String(accepted.push(name)) };
      });
      return { Entries: results, FailedEntryCount: results.filter((each) => each.ErrorCode).length };
    });
  const throttle = () =>
    eventBridge.on(PutEventsCommand).rejects({ name: 'ThrottlingException', message: 'Rate exceeded' });

  beforeEach(() => {
    vi.useFakeTimers();
    // The fake clock does not reach this module, and `vi.mock` misses code that an earlier file has loaded.
    vi.spyOn(timers, 'setTimeout').mockImplementation((ms) => new Promise((done) => setTimeout(done, ms)));
    syncBuiltinESMExports();
    eventBridge.reset();
    [seen, stop, accepted] = [observer(), new AbortController(), []];
    outbox = new Outbox(new EventBridgeBus('fleet'), SOURCE, seen, stop.signal);
  });
  afterEach(() => {
    stop.abort();
    timers.setTimeout.mockRestore();
    syncBuiltinESMExports();
    vi.useRealTimers();
  });

  it('sends at once when idle, and in full batches under load', async () => {
    answer();
    push(1);
    expect(eventBridge.commandCalls(PutEventsCommand)[0].args[0].input.Entries).toEqual([
      { EventBusName: 'fleet', Source: SOURCE, DetailType: 'ObjectChanged', Detail: '{"name":0}' },
    ]);
    push(205, 1);
    expect(callSizes()).toHaveLength(8);
    await vi.runAllTimersAsync();
    expect(callSizes()).toEqual([1, ...Array(20).fill(10), 5]);
    expect(accepted).toEqual(range(206));
  });

  it('resends the entries that PutEvents refused, and only those', async () => {
    const failing = new Map([
      [3, 'InternalFailure'],
      [7, 'ThrottlingException'],
    ]);
    answer((name) => [failing.get(name), failing.delete(name)][0]);
    push(10);
    await vi.runAllTimersAsync();
    expect(callSizes()).toEqual([1, 9, 2]);
    expect(accepted).toEqual([0, 1, 2, 4, 5, 6, 8, 9, 3, 7]);
    expect(seen.metrics.render()).toContain('outboard_forwarder_events_total{result="refused"} 2');
  });

  it('keeps its pace while a throttled bus takes part of each batch', async () => {
    let entries = 0;
    answer(() => (++entries % 10 === 0 ? 'ThrottlingException' : undefined));
    push(1000);
    await vi.advanceTimersByTimeAsync(3000);
    expect(accepted.sort((a, b) => a - b)).toEqual(range(1000));
  });

  it('backs off while every call is throttled, says so once, and loses nothing', async () => {
    throttle();
    push(1);
    await vi.advanceTimersByTimeAsync(10);
    push(99, 1);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(callSizes().length).toBeLessThan(20);
    answer();
    await vi.runAllTimersAsync();
    expect(accepted).toEqual(range(100));
    expect(seen.lines).toEqual([
      'warn: could not publish; trying again Rate exceeded',
      'info: publishing again',
    ]);
  });

  it('names a refusal that will not pass, and keeps the event until it is fixed', async () => {
    answer(() => 'NotAuthorizedForSourceException');
    push(1);
    await vi.advanceTimersByTimeAsync(5000);
    expect(seen.lines).toEqual([
      expect.stringMatching(/NotAuthorizedForSourceException.*check the forwarder's role/),
    ]);
    answer();
    await vi.runAllTimersAsync();
    expect(accepted).toEqual([0]);
  });

  it('replaces a backlog that overflows with one resync, resent until accepted', async () => {
    throttle();
    push(1);
    await vi.advanceTimersByTimeAsync(10);
    push(OUTBOX_CAPACITY + 1, 1);
    await vi.advanceTimersByTimeAsync(30_000);
    expect(outbox.backlog).toBe(3);
    answer();
    await vi.runAllTimersAsync();
    expect(accepted).toEqual(['Resync', OUTBOX_CAPACITY, OUTBOX_CAPACITY + 1]);
    expect(seen.metrics.render()).toContain('outboard_forwarder_overflows_total 1');
  });
});

it('a bus named by its ARN is reached in its own region', async () => {
  eventBridge.on(DescribeEventBusCommand).resolves({});
  await new EventBridgeBus('arn:aws:events:eu-central-1:123456789012:event-bus/fleet').check();
  expect(await eventBridge.commandCalls(DescribeEventBusCommand).at(-1).thisValue.config.region()).toBe(
    'eu-central-1',
  );
});

describe('fingerprints', () => {
  const interests = [{ name: 'all' }, { name: 'phase', view: ({ status }) => status.phase }];
  const concerned = (fingerprints, type, status, uid = 'a') =>
    fingerprints
      .concerned({ type, object: { metadata: { uid, resourceVersion: '1' }, status } })
      .map(({ name }) => name);

  it('drop only changes that leave a view the same', () => {
    const fingerprints = new Fingerprints(interests);
    expect(concerned(fingerprints, 'ADDED', {})).toEqual(['all']);
    expect(concerned(fingerprints, 'MODIFIED', { phase: 'Up' })).toEqual(['all', 'phase']);
    expect(concerned(fingerprints, 'MODIFIED', { phase: 'Up', beat: 2 })).toEqual(['all']);
    expect(concerned(fingerprints, 'MODIFIED', {})).toEqual(['all', 'phase']);
    expect(concerned(fingerprints, 'DELETED', {})).toEqual(['all']);
    expect(concerned(fingerprints, 'DELETED', { phase: 'Up' }, 'b')).toEqual(['all', 'phase']);
  });

  it('pass on an object whose view throws', () => {
    expect(concerned(new Fingerprints(interests), 'ADDED', undefined)).toEqual(['all', 'phase']);
  });

  it('forget the objects that changed longest ago, at the cost of an event', () => {
    const fingerprints = new Fingerprints(interests);
    for (let uid = 0; uid <= 10_000; uid++) concerned(fingerprints, 'ADDED', { phase: 'Up' }, String(uid));
    expect(concerned(fingerprints, 'MODIFIED', { phase: 'Up' }, '1')).toEqual(['all']);
    expect(concerned(fingerprints, 'MODIFIED', { phase: 'Up' }, '0')).toEqual(['all', 'phase']);
  });
});
