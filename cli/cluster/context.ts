import { readCredential } from '../../shared/config/credentials.ts';
import { Connection } from '../../shared/kube/connection.ts';
import { MemoryTable } from '../../shared/local/table.ts';
import { createContext, type Context } from '../../shared/runtime/context.ts';
import { Seam, type World } from '../../shared/runtime/seam.ts';
import { noMetrics, silentLog } from '../../shared/telemetry.ts';
import type { LocalConfig } from '../local-config.ts';

export type Target = LocalConfig & { connection?: Connection };

export const worldOf = ({ connection }: Target): World => ({
  connection: connection ?? new Connection(() => Promise.reject(new Error('there is no cluster to ask'))),
  table: new MemoryTable(),
  credential: readCredential,
});

/** What a reconciler gets, for a command that calls the cluster or Hetzner outside any pass. */
export function contextFor(target: Target): Context {
  const trace = { echoes: [], changes: [], retryAfterMs: 0 };
  const around = { ...target, now: Date.now, random: Math.random, log: silentLog, metrics: noMetrics };
  return createContext(around, new Seam(worldOf(target), [], trace), trace);
}
