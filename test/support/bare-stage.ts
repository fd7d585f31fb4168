import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { join } from 'node:path';
import { Daemon, freePort } from '../../sandbox/daemon.ts';
import { ensurePrograms } from '../../sandbox/programs.ts';
import { Deployment } from '../../shared/aws/deployment.ts';

const TOOLSET = {
  name: 'aws-emulator',
  programs: ['moto_server'],
  condaPackages: ['moto=5.1.22', 'cfn-lint', 'jsonpath-ng', 'flask', 'flask-cors'],
};

/** Starts moto, and points this process and its children at it. */
export async function startAws(sandbox) {
  const pathOf = await ensurePrograms(TOOLSET);
  const port = await freePort();
  const moto = new Daemon(pathOf('moto_server'), ['-H', '127.0.0.1', '-p', String(port)], {
    logFile: join(sandbox.folder, 'moto.log'),
  });
  sandbox.onStop(() => moto.stop());
  process.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${port}`;
  await moto.waitUntil(async () => (await fetch(`${process.env.AWS_ENDPOINT_URL}/moto-api/`)).ok);
}

/** As much of a stage as the brakes touch: SSM, STS and the queues of these operators. */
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
