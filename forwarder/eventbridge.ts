import { DescribeEventBusCommand, EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { ClusterEvent } from '../events/schema.ts';
import { agentByHost } from '../shared/util/agent.ts';
import type { Bus } from './ports.ts';
import { within } from './retry.ts';

const CALL_TIMEOUT_MS = 10_000;
const PASSING_FAULTS = ['InternalFailure', 'InternalException', 'ThrottlingException'];

/** A bus named by its ARN is reached in its own region, wherever the cluster is. */
const regionOf = (name: string): string | undefined => /^arn:[^:]+:events:([^:]+):/.exec(name)?.[1];

/** `AbortSignal.timeout` is not used, because its timer would keep each finished call in memory until it fires. */
const limited = <T>(call: (signal: AbortSignal) => Promise<T>): Promise<T> =>
  within(CALL_TIMEOUT_MS, undefined, call);

/** The AWS SDK does not read `HTTPS_PROXY` and `NO_PROXY` itself. */
function clientFor(bus: string): EventBridgeClient {
  const region = regionOf(bus);
  const proxied = ['HTTPS_PROXY', 'https_proxy'].some((name) => process.env[name]);
  return new EventBridgeClient({
    region,
    ...(proxied && { requestHandler: { httpsAgent: agentByHost(CALL_TIMEOUT_MS) } }),
  });
}

export class EventBridgeBus implements Bus {
  readonly #name: string;
  readonly #client: EventBridgeClient;

  constructor(name: string, client = clientFor(name)) {
    this.#name = name;
    this.#client = client;
  }

  /** A bus that does not exist accepts events and drops them, so ask for it first. */
  async check(): Promise<void> {
    await limited((abortSignal) =>
      this.#client.send(new DescribeEventBusCommand({ Name: this.#name }), { abortSignal }),
    );
  }

  async put(events: readonly ClusterEvent[]): Promise<ClusterEvent[]> {
    const Entries = events.map((event) => ({
      EventBusName: this.#name,
      Source: event.source,
      DetailType: event['detail-type'],
      Detail: JSON.stringify(event.detail),
    }));
    const { Entries: results = [] } = await limited((abortSignal) =>
      this.#client.send(new PutEventsCommand({ Entries }), { abortSignal }),
    );
    // A permanent refusal is thrown so that it gets logged. The events are still kept.
    const lasting = results.find(({ ErrorCode }) => ErrorCode && !PASSING_FAULTS.includes(ErrorCode));
    if (lasting) throw new Error(`${lasting.ErrorCode}: ${lasting.ErrorMessage}; check the forwarder's role`);
    return events.filter((_, index) => results[index]?.ErrorCode);
  }
}
