type Write = (message: string, fields?: Record<string, unknown>) => void;

export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

export type Labels = Record<string, string>;

/** Names follow Prometheus: `_total` for counts, and the unit at the end of the others. */
export interface Metrics {
  count(name: string, labels?: Labels, by?: number): void;
  observe(name: string, value: number, labels?: Labels): void;
  gauge(name: string, value: number, labels?: Labels): void;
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
