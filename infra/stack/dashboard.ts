import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { seriesOf, type Series } from './alarms.ts';
import type { Resources } from './cloudformation.ts';
import { monitoringOf, type Deployed } from './functions.ts';

type Chart = [title: string, statistic: string, series: Series[]];

const OUTCOMES = ['done', 'wait', 'stalled', 'failed'];
/** Of CloudWatch's 24 columns. */
const CHART_WIDTH = 8;

export function dashboardResources(
  names: Names,
  clusters: readonly string[],
  functions: readonly Deployed[],
): Resources {
  const { ours, lambda, deadLetters, oldestMessage } = seriesOf(names);
  const perFunction = (series: (name: string) => Series): Series[] =>
    functions.map(({ name }) => series(name));
  const ofOperators = monitoringOf(functions)
    .flatMap(({ charts = [] }) => charts)
    .map(({ title, series }): Chart => [
      title,
      'Sum',
      series.map(({ metric, labels }) => ours(metric, labels)),
    ]);
  const charts: Chart[] = [
    ['Passes', 'Sum', OUTCOMES.map((outcome) => ours('outboard_passes_total', { outcome }))],
    ['Pass duration, p99', 'p99', [ours('outboard_pass_duration_seconds')]],
    ['Longest failing object', 'Maximum', [ours('outboard_failing_for_seconds')]],
    ['Objects not Ready', 'Maximum', [ours('outboard_not_ready_objects')]],
    ['Silent forwarders', 'Maximum', [ours('outboard_silent_forwarders')]],
    ['Heartbeats', 'Sum', clusters.map((cluster) => ours('outboard_heartbeats_total', { cluster }))],
    ['Oldest message', 'Maximum', perFunction(oldestMessage)],
    ['Dead letters', 'Maximum', perFunction(deadLetters)],
    ['Invocations', 'Sum', perFunction((name) => lambda('Invocations', name))],
    ['Throttles', 'Sum', perFunction((name) => lambda('Throttles', name))],
    ['Crashes and timeouts', 'Sum', perFunction((name) => lambda('Errors', name))],
    [
      'Failed lists and messages set aside',
      'Sum',
      [ours('outboard_list_failures_total'), ours('outboard_messages_set_aside_total')],
    ],
    ...ofOperators,
  ];
  const widgets = charts
    .filter(([, , series]) => series.length > 0)
    .map(([title, stat, series]) => ({
      type: 'metric',
      width: CHART_WIDTH,
      properties: {
        title,
        stat,
        region: names.region,
        period: 300,
        metrics: series.map(({ namespace, name, dimensions }) => [
          namespace,
          name,
          ...Object.entries(dimensions).flat(),
        ]),
      },
    }));
  return {
    Dashboard: {
      Type: 'AWS::CloudWatch::Dashboard',
      Properties: { DashboardName: names.dashboard, DashboardBody: JSON.stringify({ widgets }) },
    },
  };
}
