import { randomUUID } from 'node:crypto';
import { EventBridgeClient, StartReplayCommand } from '@aws-sdk/client-eventbridge';
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  type Message,
} from '@aws-sdk/client-sqs';
import { readMessage } from '../../shared/dispatch/inbox.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { REASON_ATTRIBUTE } from '../../shared/platform/aws/stage/queue.ts';
import { counted } from '../../shared/util/collections.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { InputError } from '../../shared/util/errors.ts';
import { deployedFunctions } from '../fleet/catch-up.ts';
import { parseSpan } from '../input/spans.ts';
import type { SavedEvent } from '../input/event-files.ts';
import { recipientsOf } from '../input/event-routes.ts';

/** What a command did, for `-o json` and for people. */
export interface Done {
  result: unknown;
  lines: string[];
}

async function functionsOf(deployment: Deployment): Promise<Declaration[]> {
  const functions = await deployedFunctions(deployment);
  const { stage, region } = deployment.names;
  if (functions.length === 0)
    throw new InputError(`stage ${stage} is not deployed in ${region}; check --stage and --region`);
  return functions;
}

/** Events go straight to the queues, because only a cluster's own forwarder may put its events on the bus. */
export async function sendToStage(events: readonly SavedEvent[], choice: StageChoice): Promise<Done> {
  const deployment = new Deployment(choice);
  const functions = await functionsOf(deployment);
  const sent: Record<string, number> = {};
  for (const declaration of functions) {
    const its = events.filter((event) => recipientsOf(event, functions).includes(declaration));
    const messages = its.map(({ message }) => ({ body: JSON.stringify(message) }));
    await deployment.queue(declaration.name).send(messages).catch(deployment.explain('send to the queues'));
    if (its.length > 0) sent[declaration.name] = its.length;
  }
  const lines = Object.entries(sent).map(([name, count]) => `${name}: sent ${counted(count, 'event')}`);
  return { result: { sent }, lines: lines.length > 0 ? lines : ['No function takes these events.'] };
}

export async function redriveDeadLetters(choice: StageChoice): Promise<Done> {
  const deployment = new Deployment(choice);
  const queues = await Promise.all(
    (await functionsOf(deployment)).map(({ name }) => redrive(deployment, name)),
  ).catch(deployment.explain('redrive the dead letters'));
  const lines = queues.flatMap(({ function: name, redriven, left }) => [
    ...(redriven > 0 ? [`${name}: redrove ${counted(redriven, 'message')}`] : []),
    ...Object.entries(left).map(([reason, count]) => `${name}: left ${counted(count, 'message')}: ${reason}`),
  ]);
  return { result: { queues }, lines: lines.length > 0 ? lines : ['The dead-letter queues are empty.'] };
}

/** SQS's own redrive is not used, because it would also send back messages that no function can read. */
async function redrive(deployment: Deployment, name: string) {
  const { sqs } = deployment;
  const queue = deployment.queue(name);
  const QueueUrl = await queue.deadLetterUrl();
  const receive = {
    QueueUrl,
    MaxNumberOfMessages: 10,
    WaitTimeSeconds: 1,
    VisibilityTimeout: 300,
    MessageAttributeNames: ['All'],
  };
  const sent = new Set<string>();
  const kept = new Map<string | undefined, { message: Message; reason: string }>();
  let redriven = 0;

  /** A message that returns to the dead-letter queue right after it was sent is kept there, or this would loop. */
  const reasonToKeep = ({ Body = '', MessageAttributes }: Message): string | undefined => {
    const incoming = readMessage(Body);
    if (incoming.type === 'malformed') return incoming.reason;
    return sent.has(Body) ? MessageAttributes?.[REASON_ATTRIBUTE]?.StringValue : undefined;
  };
  try {
    for (;;) {
      const { Messages = [] } = await sqs.send(new ReceiveMessageCommand(receive));
      if (Messages.every(({ MessageId }) => kept.has(MessageId))) break;
      const going = Messages.filter((message) => {
        const reason = reasonToKeep(message);
        if (reason !== undefined) kept.set(message.MessageId, { message, reason });
        return reason === undefined;
      });
      // Sent before it is deleted: a stop in between costs a duplicate, not a loss.
      await queue.send(going.map(({ Body = '' }) => ({ body: Body })));
      for (const { Body = '' } of going) sent.add(Body);
      await Promise.all(
        going.map(({ ReceiptHandle }) => sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }))),
      );
      redriven += going.length;
    }
  } finally {
    for (const { message } of kept.values())
      await sqs.send(
        new ChangeMessageVisibilityCommand({
          QueueUrl,
          ReceiptHandle: message.ReceiptHandle,
          VisibilityTimeout: 0,
        }),
      );
  }
  const left = new Map<string, number>();
  for (const { reason } of kept.values()) left.set(reason, (left.get(reason) ?? 0) + 1);
  return { function: name, redriven, left: Object.fromEntries(left) };
}

export function parseSince(text: string): number {
  const ms = parseSpan('--since', text);
  if (!(ms > 0 && ms < Date.now()))
    throw new InputError('--since must be a time span with a unit, such as 30m, 1h or 2d');
  return ms;
}

export async function replayArchive(since: string, choice: StageChoice): Promise<Done> {
  const [end, spanMs] = [Date.now(), parseSince(since)];
  const deployment = new Deployment(choice);
  const { names } = deployment;
  const name = `${names.bus}-${timestamp(end).replace(/\D/g, '')}-${randomUUID().slice(0, 4)}`;
  const start = async () =>
    new EventBridgeClient(deployment.clientConfig).send(
      new StartReplayCommand({
        ReplayName: name,
        EventSourceArn: await deployment.arn('events', `archive/${names.archive}`),
        Destination: { Arn: await deployment.arn('events', `event-bus/${names.bus}`) },
        EventStartTime: new Date(end - spanMs),
        EventEndTime: new Date(end),
      }),
    );
  const { State: state } = await start().catch(deployment.explain('replay the archive'));
  const from = timestamp(end - spanMs);
  return {
    result: { replay: name, state, from, to: timestamp(end) },
    lines: [
      `Started replay ${name} of the events since ${from}. To follow it:`,
      `  aws events describe-replay --region ${names.region} --replay-name ${name}`,
    ],
  };
}
