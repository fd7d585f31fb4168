import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SQSClient } from '@aws-sdk/client-sqs';
import { messageOf, OutboardError } from '../../../util/errors.ts';
import { TIMEOUTS } from './client.ts';
import { DEFAULT_REGION, DEFAULT_STAGE, namesOf, type Names } from './names.ts';
import { SqsQueue } from './queue.ts';
import { DynamoTable } from './table.ts';

export interface StageChoice {
  stage?: string;
  region?: string;
}

interface Identity {
  account: string;
  partition: string;
}

/** One deployed stage: its names, and its table and queues. Making one calls nothing. */
export class Deployment {
  readonly names: Names;
  /** For any other client: `new SSMClient(deployment.clientConfig)`. */
  readonly clientConfig: { region: string; requestHandler: typeof TIMEOUTS };
  readonly sqs: SQSClient;
  readonly table: DynamoTable;
  #identity: Identity | undefined;

  /** The defaults are those of `serverless.yml`. Serverless has its own credentials and proxy, and knows its account. */
  constructor({ stage, region }: StageChoice = {}, ofClients: object = {}, identity?: Identity) {
    this.#identity = identity;
    const { OUTBOARD_STAGE, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
    this.names = namesOf(
      stage ?? (OUTBOARD_STAGE || DEFAULT_STAGE),
      region ?? (AWS_REGION || AWS_DEFAULT_REGION || DEFAULT_REGION),
    );
    this.clientConfig = { region: this.names.region, requestHandler: TIMEOUTS, ...ofClients };
    // By default the client follows a queue URL's host, and so ignores AWS_ENDPOINT_URL.
    this.sqs = new SQSClient({ ...this.clientConfig, useQueueUrlAsEndpoint: false });
    this.table = new DynamoTable(new DynamoDBClient(this.clientConfig), this.names.table);
  }

  queue(functionName: string): SqsQueue {
    return new SqsQueue(this.sqs, this.names.queue(functionName), this.names.deadLetterQueue(functionName));
  }

  async identity(): Promise<Identity> {
    if (this.#identity) return this.#identity;
    const { GetCallerIdentityCommand, STSClient } = await import('./sts.ts');
    const { Account = '', Arn = '' } = await new STSClient(this.clientConfig).send(
      new GetCallerIdentityCommand(),
    );
    return (this.#identity = { account: Account, partition: Arn.split(':')[1] ?? 'aws' });
  }

  async recordingsBucket(): Promise<string> {
    return this.names.recordingsBucket((await this.identity()).account);
  }

  /** The ARN of something in this stage's account and region: `arn('events', 'event-bus/NAME')`. */
  async arn(service: string, resource: string): Promise<string> {
    const { account, partition } = await this.identity();
    return `arn:${partition}:${service}:${service === 'iam' ? '' : this.names.region}:${account}:${resource}`;
  }

  /** Turns an SDK error into one line with a fix: `.catch(deployment.explain('read the table'))`. */
  explain(action: string): (cause: unknown) => never {
    const { stage, region } = this.names;
    return (cause) => {
      if (cause instanceof OutboardError) throw cause;
      const problem = messageOf(cause).split('\n')[0]?.replace(/\.$/, '');
      const message = `cannot ${action} of stage ${stage} in ${region}: ${problem}; ${fixFor(cause)}`;
      throw new OutboardError(message, { cause });
    };
  }
}

export const isMissing = (error: unknown): boolean =>
  error instanceof Error && /NotFound|DoesNotExist|NoSuch|NonExistent/.test(error.name);

function fixFor(error: unknown): string {
  if (isMissing(error)) return 'check --stage and --region, or run `npx serverless deploy`';
  const name = error instanceof Error ? error.name : '';
  if (/Credentials|Token|UnrecognizedClient|Signature/.test(name))
    return 'sign in to AWS, or set AWS_PROFILE';
  if (/AccessDenied|Authoriz/.test(name)) return 'use credentials with the permissions in docs/deploying.md';
  return 'check the network and AWS_ENDPOINT_URL';
}
