import { remember } from './collections.ts';
import { quantilesOf, type Labels, type Metrics, type Sample } from './telemetry.ts';

type Type = 'counter' | 'gauge' | 'summary' | 'histogram';

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, Infinity];
/** A summary's quantiles are of this many of its latest values. */
const WINDOW = 100;

/** Counters, gauges, summaries and histograms, in Prometheus's text format. */
export class PrometheusMetrics implements Metrics {
  readonly #families = new Map<string, { type: Type; samples: Map<string, number> }>();
  readonly #latest = new Map<string, { name: string; labels: Labels; values: number[] }>();
  readonly scraped = {
    replace: (name: string, all: readonly Sample[]): void => {
      const samples = new Map(all.map(({ labels, value }) => [series(name, labels), value]));
      this.#families.set(name, { type: 'gauge', samples });
    },
    distribute: (name: string, value: number, labels: Labels): void => {
      for (const bound of BUCKETS) {
        const id = series(`${name}_bucket`, { ...labels, le: bound < Infinity ? String(bound) : '+Inf' });
        this.#record(name, 'histogram', id, (count) => count + Number(value <= bound));
      }
      this.#total(name, 'histogram', value, labels);
    },
  };

  count(name: string, labels?: Labels, by = 1): void {
    this.#record(name, 'counter', series(name, labels), (value) => value + by);
  }

  observe(name: string, value: number, labels: Labels = {}): void {
    this.#total(name, 'summary', value, labels);
    const { values } = remember(this.#latest, series(name, labels), () => ({
      name,
      labels,
      values: [] as number[],
    }));
    if (values.push(value) > WINDOW) values.shift();
  }

  gauge(name: string, value: number, labels?: Labels): void {
    this.#record(name, 'gauge', series(name, labels), () => value);
  }

  render(): string {
    for (const { name, labels, values } of this.#latest.values())
      for (const each of quantilesOf(values, labels))
        this.#record(name, 'summary', series(name, each.labels), () => each.value);
    const lines = [...this.#families].flatMap(([name, { type, samples }]) => [
      `# TYPE ${name} ${type}\n`,
      ...[...samples].map(([id, value]) => `${id} ${value}\n`),
    ]);
    return lines.join('');
  }

  #total(name: string, type: Type, value: number, labels: Labels): void {
    this.#record(name, type, series(`${name}_sum`, labels), (sum) => sum + value);
    this.#record(name, type, series(`${name}_count`, labels), (count) => count + 1);
  }

  #record(name: string, type: Type, id: string, next: (value: number) => number): void {
    const family = this.#families.get(name) ?? { type, samples: new Map<string, number>() };
    family.samples.set(id, next(family.samples.get(id) ?? 0));
    this.#families.set(name, family);
  }
}

function series(name: string, labels: Labels = {}): string {
  const pairs = Object.entries(labels).map(
    ([key, value]) => `${key}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`,
  );
  return pairs.length > 0 ? `${name}{${pairs.sort().join(',')}}` : name;
}
