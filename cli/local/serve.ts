import type { Command } from 'commander';
import { serveHealth } from '../../forwarder/health.ts';
import { Election } from '../../forwarder/leader.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { InputError, messageOf, OutboardError } from '../../shared/util/errors.ts';
import type { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import type { Log } from '../../shared/util/telemetry.ts';
import { shutdownSignal } from '../input/command.ts';

export const withHealthAddress = (command: Command): Command =>
  command.option(
    '--health-address <[host]:port>',
    'serve /healthz, /readyz and /metrics there (default: nowhere)',
  );

export interface Service {
  leaseName: string;
  connection: Connection;
  healthAddress?: string;
  log: Log;
  metrics: PrometheusMetrics;
  start(leading: () => boolean): { readonly ready: boolean; stop(): void | Promise<void> };
}

/** What `run` and `forward` share: work while we lead, answer probes, and leave cleanly on a signal. */
export async function serve({
  leaseName,
  connection,
  healthAddress,
  log,
  metrics,
  start,
}: Service): Promise<void> {
  let working: ReturnType<Service['start']> | undefined;
  const health = { ready: () => working?.ready ?? true, metrics: () => metrics.render() };
  const server =
    healthAddress === undefined
      ? undefined
      : await serveHealth(parseAddress(healthAddress), health).catch((cause: unknown) => {
          throw new OutboardError(`${messageOf(cause)}; choose another --health-address`, { cause });
        });
  const lead = (leading: () => boolean) => {
    working = start(leading);
    return async () => {
      await working?.stop();
      working = undefined;
    };
  };
  try {
    // Signing in may need a person, so it comes before any deadline of the election.
    await connection.endpoint();
    await new Election({ connection, name: leaseName, log, lead }).run(shutdownSignal());
  } finally {
    server?.close().closeAllConnections();
    connection.close();
  }
}

function parseAddress(text: string): { host?: string; port: number } {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]:|([^:]*):)?(\d{1,5})$/.exec(text) ?? [];
  if (!port || Number(port) > 65_535)
    throw new InputError(`--health-address must look like :8081 or 127.0.0.1:8081`);
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}
