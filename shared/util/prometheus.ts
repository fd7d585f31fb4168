import type { Labels, Metrics } from './telemetry.ts';

type Type = 'counter' | 'gauge' | 'summary';

/** Counters, gauges and quantile-free summaries, in Prometheus's text format. */
export class PrometheusMetrics implements Metrics {
  readonly #families = new Map<string, { type: Type; samples: Map<string, number> }>();

  count(name: string, labels?: Labels, by = 1): void {
    this.#record(name, 'counter', series(name, labels), (value) => value + by);
  }

  observe(name: string, value: number, labels?: Labels): void {
    this.#record(name, 'summary', series(`${name}_sum`, labels), (sum) => sum + value);
    this.#record(name, 'summary', series(`${name}_count`, labels), (count) => count + 1);
  }

  gauge(name: string, value: number, labels?: Labels): void {
    this.#record(name, 'gauge', series(name, labels), () => value);
  }

  render(): string {
    const lines = [...this.#families].flatMap(([name, { type, samples }]) => [
      `# TYPE ${name} ${type}\n`,
      ...[...samples].map(([id, value]) => `${id} ${value}\n`),
    ]);
    return lines.join('');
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
