import { PrometheusMetrics } from '../../shared/util/prometheus.ts';

/** A log and metrics for the forwarder's parts. `lines` holds each log line as `level: message`. */
export function observer() {
  const lines = [];
  const write = (level) => (message, fields) =>
    lines.push([`${level}: ${message}`, ...Object.values(fields ?? {})].join(' '));
  return { lines, log: { info: write('info'), warn: write('warn') }, metrics: new PrometheusMetrics() };
}
