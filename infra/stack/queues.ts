import { SCHEMA_VERSION } from '../../events/names.ts';
import type { SweepEvent } from '../../events/schema.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { allowing, arn, arnOf, logicalId, type Resource, type Resources } from './cloudformation.ts';
import type { Deployed } from './functions.ts';

/** Lambda's advice: it leaves room for throttled invocations, and is well past the end of any lease. */
const VISIBILITY_IN_TIMEOUTS = 6;
const MAX_RECEIVES = 5;
const DAY_SECONDS = 24 * 3600;

export const queueId = (name: string): string => logicalId(name, 'Queue');
export const deadLetterId = (name: string): string => logicalId(name, 'DeadLetters');

/** A function's queue and dead-letter queue, and the rules that feed it. */
export function queueResources(names: Names, { name, timeoutSeconds, pattern, sweeps }: Deployed): Resources {
  const [queue, deadLetters] = [queueId(name), deadLetterId(name)];
  const rule = (properties: JsonObject, input?: SweepEvent): Resource => ({
    Type: 'AWS::Events::Rule',
    // A rule fires as soon as it exists, and EventBridge does not retry an event that a queue refuses.
    DependsOn: [`${queue}Policy`, `${deadLetters}Policy`],
    Properties: {
      ...properties,
      State: 'ENABLED',
      Targets: [
        {
          Id: 'queue',
          Arn: arnOf(queue),
          DeadLetterConfig: { Arn: arnOf(deadLetters) },
          Input: input && JSON.stringify(input),
        },
      ],
    },
  });
  const rules: Resources = {
    [logicalId(name, 'Rule')]: rule({
      Name: names.rule(name),
      EventBusName: { 'Fn::GetAtt': ['Bus', 'Name'] },
      EventPattern: pattern,
    }),
  };
  // Schedules exist only on the default bus, where no forwarder may put anything.
  for (const sweep of sweeps) {
    rules[logicalId(name, sweep.name, 'Schedule')] = rule(
      { Name: names.rule(name, sweep.name), ScheduleExpression: rate(sweep.everyMs) },
      { schemaVersion: SCHEMA_VERSION, sweep: sweep.name, overMs: sweep.everyMs },
    );
  }

  // Built from their names, since the rules wait for the policies.
  const ruleArns = [
    `${names.bus}/${names.rule(name)}`,
    ...sweeps.map((each) => names.rule(name, each.name)),
  ].map((path) => arn('events', `rule/${path}`));
  const openToRules = (id: string): Resource => ({
    Type: 'AWS::SQS::QueuePolicy',
    Properties: {
      Queues: [{ Ref: id }],
      PolicyDocument: allowing([
        {
          Principal: { Service: 'events.amazonaws.com' },
          Action: 'sqs:SendMessage',
          Resource: arnOf(id),
          Condition: { ArnEquals: { 'aws:SourceArn': ruleArns } },
        },
      ]),
    },
  });
  return {
    [queue]: {
      Type: 'AWS::SQS::Queue',
      Properties: {
        QueueName: names.queue(name),
        VisibilityTimeout: VISIBILITY_IN_TIMEOUTS * timeoutSeconds,
        RedrivePolicy: { deadLetterTargetArn: arnOf(deadLetters), maxReceiveCount: MAX_RECEIVES },
        SqsManagedSseEnabled: true,
      },
    },
    [deadLetters]: {
      Type: 'AWS::SQS::Queue',
      Properties: {
        QueueName: names.deadLetterQueue(name),
        MessageRetentionPeriod: 14 * DAY_SECONDS,
        SqsManagedSseEnabled: true,
      },
    },
    [`${queue}Policy`]: openToRules(queue),
    [`${deadLetters}Policy`]: openToRules(deadLetters),
    ...rules,
  };
}

function rate(everyMs: number): string {
  const minutes = Math.max(Math.round(everyMs / MINUTE), 1);
  return `rate(${minutes} ${minutes === 1 ? 'minute' : 'minutes'})`;
}
