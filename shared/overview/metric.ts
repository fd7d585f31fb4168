import type { Config } from '../config/schema.ts';
import type { Table } from '../effects/table.ts';
import type { Metrics } from '../util/telemetry.ts';
import { hasLasted, readTrouble, type Trouble } from './trouble.ts';

/** Sets the gauge behind the alarm, and returns the objects that it counts. */
export async function countTrouble(
  table: Table,
  config: Config,
  metrics: Metrics,
  nowMs: number,
): Promise<Trouble[]> {
  const lasting = (await readTrouble(table, config, nowMs)).filter((each) => hasLasted(each, config, nowMs));
  metrics.gauge('outboard_not_ready_objects', lasting.length);
  metrics.scraped?.replace(
    'outboard_object_not_ready_seconds',
    lasting.map(({ kind, namespace = '', name = '', reason, since, ...rest }) => ({
      labels: { function: rest.function, kind, namespace, name, reason },
      value: Math.round((nowMs - since) / 1000),
    })),
  );
  return lasting;
}
