import { Metrics as Publisher } from '@aws-lambda-powertools/metrics';
import type { AwsSettings } from '../../../config/aws.ts';
import type { Labels, Metrics } from '../../../util/telemetry.ts';

/** What the alarms and the dashboard read, with the labels that become dimensions. Each series is billed. */
export const ESSENTIAL_METRICS = {
  outboard_passes_total: ['outcome'],
  outboard_pass_duration_seconds: [],
  outboard_failing_for_seconds: [],
  outboard_passes_held_total: ['reason'],
  outboard_list_failures_total: [],
  outboard_messages_set_aside_total: [],
  outboard_heartbeats_total: ['cluster'],
  outboard_silent_forwarders: [],
  outboard_not_ready_objects: [],
  outboard_settings_failures_total: [],
} satisfies Record<string, string[]>;

/** The value of the dimension `service`, which every series has. */
export const SERVICE = 'outboard';

/** Collects an invocation's metrics, and prints them in CloudWatch's embedded format: no call is made. */
export class CloudWatchMetrics implements Metrics {
  readonly #namespace: string;
  readonly #all: boolean;
  readonly #essential: Partial<Record<string, string[]>>;
  /** Values by metric name, by dimensions as JSON. */
  readonly #series = new Map<string, Map<string, number[]>>();

  /** `ofOperator` are the essential metrics that the function's operator adds. */
  constructor(namespace: string, which: AwsSettings['metrics'], ofOperator: Record<string, string[]> = {}) {
    this.#essential = { ...ESSENTIAL_METRICS, ...ofOperator };
    this.#namespace = namespace;
    this.#all = which === 'all';
  }

  count(name: string, labels: Labels = {}, by = 1): void {
    this.#record(name, labels, ([sum = 0]) => [sum + by]);
  }

  observe(name: string, value: number, labels: Labels = {}): void {
    this.#record(name, labels, (values) => [...values, value]);
  }

  gauge(name: string, value: number, labels: Labels = {}): void {
    this.#record(name, labels, () => [value]);
  }

  flush(): void {
    for (const [dimensions, metrics] of this.#series) {
      const defaultDimensions = JSON.parse(dimensions) as Labels;
      const publisher = new Publisher({
        namespace: this.#namespace,
        serviceName: SERVICE,
        defaultDimensions,
      });
      for (const [name, values] of metrics) {
        const unit = name.endsWith('_seconds') ? 'Seconds' : 'Count';
        for (const value of values) publisher.addMetric(name, unit, value);
      }
      if (publisher.hasStoredMetrics()) publisher.publishStoredMetrics();
    }
    this.#series.clear();
  }

  #record(name: string, labels: Labels, change: (values: number[]) => number[]): void {
    const given = Object.entries(labels);
    const kept = this.#essential[name];
    const views = [kept && given.filter(([label]) => kept.includes(label)), this.#all && given];
    for (const id of new Set(
      views.flatMap((view) => (view ? [JSON.stringify(Object.fromEntries(view))] : [])),
    )) {
      const metrics = this.#series.get(id) ?? new Map<string, number[]>();
      this.#series.set(id, metrics.set(name, change(metrics.get(name) ?? [])));
    }
  }
}
