import { CreateQueueCommand, DeleteQueueCommand } from '@aws-sdk/client-sqs';
import { Deployment } from '../../../shared/platform/aws/stage/deployment.ts';
import { startCallRecorder } from './call-recorder.ts';
import { startDynalite, startMoto } from './emulators.ts';
import { StandInLambda } from './lambda.ts';
import { resourcesOf } from './project.ts';

/** A project's stage on moto, with dynalite for its table and a stand-in for Lambda. Every call goes through a recorder. */
export class EmulatedStage {
  recorder;
  deployment;
  lambda;
  #project;
  #moto;
  /** The services that something other than moto answers. */
  own = {};

  constructor(project, stage) {
    this.#project = project;
    this.stage = stage;
    this.lambda = new StandInLambda(project);
  }

  /** The deploy signs as `deployer`, and later commands as `caller`. */
  async deploy(caller) {
    const project = this.#project;
    this.#moto = await startMoto(project.folder);
    process.env.AWS_ENDPOINT_URL = this.#moto.url;
    this.recorder = await startCallRecorder((service) => (this.own[service] ?? this.#moto).url);
    const { url } = this.recorder;
    Object.assign(project.env, {
      AWS_ENDPOINT_URL: url,
      AWS_ENDPOINT_URL_DYNAMODB: url,
      AWS_ACCESS_KEY_ID: caller,
    });
    await project.serverless(['deploy', '--stage', this.stage], { AWS_ACCESS_KEY_ID: 'deployer' });
    this.own.dynamodb = await startDynalite(project.template.Resources.Table.Properties);
    this.own.lambda = await this.lambda.start();
    process.env.AWS_ENDPOINT_URL_DYNAMODB = this.own.dynamodb.url;
    this.deployment = new Deployment({ stage: this.stage });
    // moto's mappings would take each message and try Docker. A queue made again has none, and keeps its rules.
    for (const name of this.functions) {
      const { sqs, names } = this.deployment;
      await sqs.send(new DeleteQueueCommand({ QueueUrl: await this.deployment.queue(name).url() }));
      await sqs.send(new CreateQueueCommand({ QueueName: names.queue(name) }));
    }
  }

  get functions() {
    const all = Object.values(resourcesOf(this.#project.template, 'Lambda::Function'));
    return all.map(({ FunctionName }) => FunctionName.replace(`outboard-${this.stage}-`, ''));
  }

  /** Starts delivering these functions' queues to them. */
  async poll(functions = this.functions) {
    const { deployment, lambda } = this;
    for (const name of functions)
      void lambda.poll(await deployment.queue(name).url(), deployment.names.function(name));
  }

  /** moto runs no schedule. */
  fire(functionName, sweep) {
    return this.deployment.queue(functionName).send([{ body: JSON.stringify({ schemaVersion: 1, sweep }) }]);
  }

  async stop() {
    this.lambda.stop();
    await this.#moto?.stop();
    this.own.dynamodb?.stop();
    this.recorder?.stop();
    delete process.env.AWS_ENDPOINT_URL_DYNAMODB;
  }
}
