import { fork } from 'node:child_process';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { StandInServer } from '../../../sandbox/stand-ins/http.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { python } from './emulators.ts';
import { resourcesOf } from './project.ts';

/**
 * Stands in for Lambda, which moto runs only in Docker. It unpacks the packaged zips, runs each with the
 * template's handler, timeout and environment, answers `Invoke`, and polls queues as a mapping does.
 */
export class StandInLambda extends StandInServer {
  /** Every line that a function printed, parsed. */
  logs = [];
  /** The account's limit. */
  concurrency = 1000;
  #project;
  #environments = new Map();
  #waiting = new Map();
  #invocations = 0;
  #stopped = false;

  constructor(project) {
    super();
    this.#project = project;
  }

  async answer({ path, body }) {
    if (path.includes('account-settings'))
      return { status: 200, body: { AccountLimit: { UnreservedConcurrentExecutions: this.concurrency } } };
    return { status: 200, body: await this.invoke(path.split('/').at(-2), body) };
  }

  async invoke(functionName, event) {
    if (!this.#environments.has(functionName))
      this.#environments.set(functionName, this.#start(functionName));
    const { child, timeout } = await this.#environments.get(functionName);
    const id = ++this.#invocations;
    child.send({ id, event, deadline: Date.now() + timeout * 1000 });
    return new Promise((answered) => this.#waiting.set(id, answered));
  }

  async poll(QueueUrl, functionName) {
    // With no timeout, unlike a function's client: a slow emulator must not end the polling.
    const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
    const deliver = async (messages) => {
      const Records = messages.map(({ MessageId, Body }) => ({ messageId: MessageId, body: Body }));
      const { batchItemFailures } = await this.invoke(functionName, { Records });
      const failed = ({ MessageId }) =>
        batchItemFailures?.some((each) => each.itemIdentifier === MessageId) ?? true;
      for (const { ReceiptHandle } of messages.filter((message) => !failed(message))) {
        await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      }
    };
    const unlessStopped = (error) => (this.#stopped ? {} : Promise.reject(error));
    while (!this.#stopped) {
      const command = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 });
      const { Messages = [] } = await sqs.send(command).catch(unlessStopped);
      if (Messages.length > 0) void deliver(Messages).catch(unlessStopped);
      else await sleep(300);
    }
  }

  stop() {
    this.#stopped = true;
    for (const starting of this.#environments.values()) void starting.then(({ child }) => child.kill());
    super.stop();
  }

  /** Each function signs with its own name as the dummy access key, which tells a recorder whose call it is. */
  async unpack(functionName) {
    const project = this.#project;
    const properties = Object.values(resourcesOf(project.template, 'Lambda::Function')).find(
      (each) => each.FunctionName === functionName,
    );
    const cwd = project.path('.unpacked', functionName);
    const zip = project.path('.serverless', properties.Code.S3Key.split('/').at(-1));
    await python('-m', 'zipfile', '-e', zip, cwd);
    return { cwd, properties, env: { ...project.env, AWS_ACCESS_KEY_ID: functionName } };
  }

  async #start(functionName) {
    const { cwd, properties, env: own } = await this.unpack(functionName);
    const { Handler, Environment, Timeout } = properties;
    const env = { ...process.env, ...own, ...Environment.Variables, _HANDLER: Handler };
    const child = fork(resolve('test/support/aws/runtime.js'), { cwd, env, execArgv: [], silent: true });
    child.on('message', ({ id, result }) => this.#waiting.get(id)(result));
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => this.logs.push(parseJson(line) ?? { line }));
    }
    return { child, timeout: Timeout };
  }
}
