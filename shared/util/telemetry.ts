type Write = (message: string, fields?: Record<string, unknown>) => void;

export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

export type Labels = Record<string, string>;

export interface Sample {
  labels: Labels;
  value: number;
}

/** The quantiles that Go operators publish. There are none of no values. */
export function quantilesOf(values: readonly number[], labels: Labels = {}): Sample[] {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted.length > 0 ? [0, 0.5, 0.9, 0.99, 1] : []).map((quantile) => ({
    labels: { ...labels, quantile: String(quantile) },
    value: sorted[Math.max(0, Math.ceil(quantile * sorted.length) - 1)] ?? NaN,
  }));
}

/** Names follow Prometheus: `_total` for counts, and the unit at the end of the others. */
export interface Metrics {
  count(name: string, labels?: Labels, by?: number): void;
  observe(name: string, value: number, labels?: Labels): void;
  gauge(name: string, value: number, labels?: Labels): void;
  /** Set where metrics are scraped, so that a series costs nothing. */
  readonly scraped?: {
    /** Sets every series of a gauge, and drops the rest. */
    replace(name: string, samples: readonly Sample[]): void;
    /** Counts a value, in seconds, into a histogram. */
    distribute(name: string, value: number, labels: Labels): void;
  };
  /** Publishes what has been collected, where that is not done by scraping. */
  flush?(): void;
}

const ignore = (): void => {};
export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
export const noMetrics: Metrics = { count: ignore, observe: ignore, gauge: ignore };

export function withFields(log: Log, fixed: Record<string, unknown>): Log {
  const at =
    (level: keyof Log): Write =>
    (message, fields) =>
      log[level](message, { ...fixed, ...fields });
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
