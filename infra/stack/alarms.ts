import type { Config } from '../../shared/config/schema.ts';
import { SILENT_AFTER_MS } from '../../shared/platform/aws/stage/heartbeats.ts';
import { SERVICE } from '../../shared/platform/aws/stage/metrics.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { clusterId, logicalId, merge, type Resources } from './cloudformation.ts';
import { clustersInStage } from './forwarders.ts';
import { monitoringOf, type Deployed } from './functions.ts';

const HOUR_SECONDS = 3600;
/** Past a timer's longest delay and a redelivery, both of which count towards a message's age. */
const OLDEST_MESSAGE_SECONDS = 1800;
const FAILING_FOR_SECONDS = 900;

export interface Series {
  namespace: string;
  name: string;
  dimensions: Record<string, string>;
}

/** The CloudWatch series of a stage. */
export const seriesOf = (names: Names) => ({
  ours: (name: string, labels = {}): Series => ({
    namespace: names.metricNamespace,
    name,
    dimensions: { service: SERVICE, ...labels },
  }),
  lambda: (name: string, of: string): Series => ({
    namespace: 'AWS/Lambda',
    name,
    dimensions: { FunctionName: names.function(of) },
  }),
  deadLetters: (of: string): Series => ({
    namespace: 'AWS/SQS',
    name: 'ApproximateNumberOfMessagesVisible',
    dimensions: { QueueName: names.deadLetterQueue(of) },
  }),
  oldestMessage: (of: string): Series => ({
    namespace: 'AWS/SQS',
    name: 'ApproximateAgeOfOldestMessage',
    dimensions: { QueueName: names.queue(of) },
  }),
});

interface Alarm {
  /** Its heading in docs/alarms.md. */
  kind: string;
  /** A function, or with `id` a cluster. */
  subject?: string;
  id?: string;
  meaning: string;
  series: Series;
  when: JsonObject;
}

const above = (Statistic: string, Threshold: number, Period = 300, EvaluationPeriods = 1): JsonObject => ({
  Statistic,
  Threshold,
  Period,
  EvaluationPeriods,
  ComparisonOperator: 'GreaterThanThreshold',
  TreatMissingData: 'notBreaching',
});

export function alarmResources(names: Names, config: Config, functions: readonly Deployed[]): Resources {
  const { email } = config.aws.alarms;
  const Subscription = email && [{ Protocol: 'email', Endpoint: email }];
  const alarms = [
    ...functions.flatMap((each) => functionAlarms(names, config, each)),
    ...clustersInStage(config).map(([cluster]) => silenceAlarm(names, cluster)),
    ...fleetAlarms(names, config, functions),
  ];
  return merge([
    { AlarmTopic: { Type: 'AWS::SNS::Topic', Properties: { TopicName: names.topic, Subscription } } },
    ...alarms.map(({ kind, subject, id, meaning, series, when }): Resources => {
      const words = subject ? [kind, subject] : [kind];
      const Properties = {
        AlarmName: names.alarm(words.join('-')),
        AlarmDescription: `${meaning} See docs/alarms.md#${kind}.`,
        Namespace: series.namespace,
        MetricName: series.name,
        Dimensions: Object.entries(series.dimensions).map(([Name, Value]) => ({ Name, Value })),
        ...when,
        AlarmActions: [{ Ref: 'AlarmTopic' }],
      };
      return { [id ?? logicalId(...words, 'Alarm')]: { Type: 'AWS::CloudWatch::Alarm', Properties } };
    }),
  ]);
}

function functionAlarms(names: Names, { aws }: Config, { name: subject, declaration }: Deployed): Alarm[] {
  const { deadLetters, oldestMessage, lambda } = seriesOf(names);
  const ofEach = [
    {
      kind: 'dead-letters',
      meaning: `Messages for ${subject} were set aside.`,
      series: deadLetters(subject),
      when: above('Maximum', 0),
    },
    {
      kind: 'oldest-message',
      meaning: `${subject} is not keeping up with its queue.`,
      series: oldestMessage(subject),
      when: above('Maximum', OLDEST_MESSAGE_SECONDS),
    },
    {
      kind: 'throttles',
      meaning: `Lambda is refusing to run ${subject}, for lack of concurrency.`,
      series: lambda('Throttles', subject),
      when: above('Sum', 0, 300, 2),
    },
  ];
  const ofAnOperator = [
    {
      kind: 'dropped-invocations',
      meaning: `Lambda took the timers of ${subject} for a loop, and stopped them.`,
      series: lambda('RecursiveInvocationsDropped', subject),
      when: above('Sum', 0),
    },
    {
      kind: 'invocation-rate',
      meaning: `${subject} runs more often than aws.alarms.invocationsPerHour.`,
      series: lambda('Invocations', subject),
      when: above('Sum', aws.alarms.invocationsPerHour, HOUR_SECONDS),
    },
  ];
  return [...ofEach, ...(declaration ? ofAnOperator : [])].map((alarm) => ({ ...alarm, subject }));
}

/**
 * CloudWatch looks several periods back before it treats data as missing. So the periods are short, and the
 * heartbeat function adds a zero to each.
 */
const silenceAlarm = (names: Names, cluster: string): Alarm => ({
  kind: 'silent-forwarder',
  subject: cluster,
  id: clusterId(cluster, 'SilentAlarm'),
  meaning: `The forwarder of cluster ${cluster} is silent, or cannot watch.`,
  series: seriesOf(names).ours('outboard_heartbeats_total', { cluster }),
  when: {
    ...above('Sum', 1, 60, SILENT_AFTER_MS / 60_000),
    ComparisonOperator: 'LessThanThreshold',
    TreatMissingData: 'breaching',
  },
});

function fleetAlarms(names: Names, { aws }: Config, functions: readonly Deployed[]): Alarm[] {
  const { ours } = seriesOf(names);
  const ofOperators = monitoringOf(functions)
    .flatMap(({ alarms = [] }) => alarms)
    .map(({ name, meaning, metric, labels, setting }) => ({
      kind: name,
      meaning,
      series: ours(metric, labels),
      when: above('Sum', Number(Reflect.get(aws.alarms, setting)), HOUR_SECONDS),
    }));
  return [
    {
      kind: 'silent-forwarders',
      meaning: 'A forwarder is silent, or cannot watch. `outboard cluster list` says which.',
      series: ours('outboard_silent_forwarders'),
      when: { ...above('Maximum', 0, 60), TreatMissingData: 'breaching' },
    },
    {
      kind: 'unreadable-settings',
      meaning: 'Functions cannot read the published settings.',
      series: ours('outboard_settings_failures_total'),
      when: above('Sum', 0, 300, 3),
    },
    {
      kind: 'not-ready-objects',
      meaning:
        'An object has not been Ready for longer than notReadyAfter. `outboard status` says which, and why.',
      series: ours('outboard_not_ready_objects'),
      when: above('Maximum', 0, 60),
    },
    {
      kind: 'failing-objects',
      meaning: `An object has been failing for more than ${FAILING_FOR_SECONDS / 60} minutes.`,
      series: ours('outboard_failing_for_seconds'),
      // Twice the longest backoff, so that every period holds a retry.
      when: above('Maximum', FAILING_FOR_SECONDS, 600),
    },
    {
      kind: 'failing-lists',
      meaning: 'Sweeps have failed to list objects for two hours in a row.',
      series: ours('outboard_list_failures_total'),
      when: above('Sum', 0, HOUR_SECONDS, 2),
    },
    {
      kind: 'wrong-cluster',
      meaning: 'A kubeconfig leads to another cluster than the one that was pinned.',
      series: ours('outboard_passes_held_total', { reason: 'WrongCluster' }),
      when: above('Sum', 0, 600),
    },
    {
      kind: 'passing-too-often',
      meaning: 'An object is woken so often that it is being slowed.',
      series: ours('outboard_passes_held_total', { reason: 'PassingTooOften' }),
      when: above('Sum', 0, 600),
    },
    ...ofOperators,
  ];
}
