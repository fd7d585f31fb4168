import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { startMoto } from './aws/emulators.ts';

/** Starts moto, and points this process and its children at it. */
export async function startAws(sandbox) {
  const { url, stop } = await startMoto(sandbox.folder);
  sandbox.onStop(stop);
  process.env.AWS_ENDPOINT_URL = url;
}

/** As much of a stage as the pause touch: SSM, STS and the queues of these operators. */
export async function bareStage(stage, operators) {
  const deployment = new Deployment({ stage });
  const names = operators.map(({ declaration }) => declaration.name);
  for (const name of names)
    await deployment.sqs.send(new CreateQueueCommand({ QueueName: deployment.names.queue(name) }));

  /** Hands what commands have sent to the stage's queues to an embedded Outboard. */
  async function deliverTo({ runtime }) {
    for (const { declaration, poller } of runtime.functions) {
      const QueueUrl = await deployment.queue(declaration.name).url();
      const { Messages = [] } = await deployment.sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
      );
      for (const { Body, ReceiptHandle } of Messages) {
        await poller.queue.send([{ body: Body }]);
        await deployment.sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      }
    }
  }
  return { deployment, deliverTo };
}
