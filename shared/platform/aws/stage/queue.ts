import { setTimeout as sleep } from 'node:timers/promises';
import {
  GetQueueAttributesCommand,
  GetQueueUrlCommand,
  SendMessageBatchCommand,
  SendMessageCommand,
  type SendMessageBatchRequestEntry,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { OutboardError } from '../../../util/errors.ts';
import { MAX_DELAY_MS, type Outgoing, type Queue } from '../../../workqueue/queue.ts';

/** The message attribute of a dead letter that says why it was set aside. SQS's own redrive adds none. */
export const REASON_ATTRIBUTE = 'reason';

const BATCH_SIZE = 10;
const CALLS_AT_ONCE = 16;
const MAX_TRIES = 5;
const FIRST_RETRY_MS = 25;
/** SQS takes 1 MiB, attributes included. */
const MAX_DEAD_LETTER_BYTES = 1_000_000;

/** SQS refuses a message with a character that XML forbids. In JSON the escape means the same. */
const sendable = (text: string): string =>
  text.replace(
    /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export type Depth = Record<'waiting' | 'running' | 'timers' | 'deadLetters', number>;

export class SqsQueue implements Queue {
  readonly putBackMs = 1000;
  readonly #client: SQSClient;
  readonly #name: string;
  readonly #deadLetterName: string;
  readonly #urls = new Map<string, string>();

  constructor(client: SQSClient, name: string, deadLetterName: string) {
    this.#client = client;
    this.#name = name;
    this.#deadLetterName = deadLetterName;
  }

  url(): Promise<string> {
    return this.#urlOf(this.#name);
  }

  deadLetterUrl(): Promise<string> {
    return this.#urlOf(this.#deadLetterName);
  }

  /** SQS's own counts are approximate, and lag by up to a minute. */
  async depth(): Promise<Depth> {
    const [own, dead] = await Promise.all(
      [this.url(), this.deadLetterUrl()].map((url) => this.#attributes(url)),
    );
    return {
      waiting: Number(own?.ApproximateNumberOfMessages ?? 0),
      running: Number(own?.ApproximateNumberOfMessagesNotVisible ?? 0),
      timers: Number(own?.ApproximateNumberOfMessagesDelayed ?? 0),
      deadLetters: Number(dead?.ApproximateNumberOfMessages ?? 0),
    };
  }

  async send(messages: readonly Outgoing[]): Promise<void> {
    if (messages.length === 0) return;
    const entries = messages.map(({ body, delayMs = 0 }, index) => {
      if (delayMs > MAX_DELAY_MS) throw new RangeError('a message can be delayed 900 s at most');
      const DelaySeconds = Math.max(Math.ceil(delayMs / 1000), 0);
      return { Id: String(index), MessageBody: sendable(body), DelaySeconds };
    });
    const url = await this.url();
    const batches = Array.from({ length: Math.ceil(entries.length / BATCH_SIZE) }, (_, index) =>
      entries.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
    );
    const limit = pLimit(CALLS_AT_ONCE);
    await Promise.all(batches.map((batch) => limit(() => this.#sendBatch(url, batch))));
  }

  async setAside(body: string, reason: string): Promise<void> {
    const kept = Buffer.from(sendable(body)).subarray(0, MAX_DEAD_LETTER_BYTES).toString();
    const StringValue = sendable(reason.slice(0, 1000));
    await this.#client.send(
      new SendMessageCommand({
        QueueUrl: await this.deadLetterUrl(),
        MessageBody: kept || ' ',
        MessageAttributes: { [REASON_ATTRIBUTE]: { DataType: 'String', StringValue } },
      }),
    );
  }

  /** A batch call succeeds even when some of its entries were refused. */
  async #sendBatch(QueueUrl: string, Entries: SendMessageBatchRequestEntry[], tries = 1): Promise<void> {
    const { Failed = [] } = await this.#client.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
    const [refusal] = Failed;
    if (!refusal) return;
    if (tries === MAX_TRIES) {
      throw new OutboardError(`queue ${this.#name} refused a message: ${refusal.Message ?? refusal.Code}`);
    }
    await sleep(FIRST_RETRY_MS * 2 ** (tries - 1));
    const refused = Entries.filter(({ Id }) => Failed.some((each) => each.Id === Id));
    return this.#sendBatch(QueueUrl, refused, tries + 1);
  }

  async #attributes(url: Promise<string>) {
    const command = new GetQueueAttributesCommand({ QueueUrl: await url, AttributeNames: ['All'] });
    return (await this.#client.send(command)).Attributes;
  }

  async #urlOf(QueueName: string): Promise<string> {
    const url =
      this.#urls.get(QueueName) ?? (await this.#client.send(new GetQueueUrlCommand({ QueueName }))).QueueUrl;
    if (!url) throw new OutboardError(`SQS gave no address for queue ${QueueName}`);
    this.#urls.set(QueueName, url);
    return url;
  }
}
