import { autoscalerOperator as operator } from '../../functions/hetzner/autoscaler/operator.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { runPass } from '../../shared/controller/pass.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';

// One autoscaler pass in a fresh process with an empty cache, as after a cold start.

const { kubeconfig, settings, credentials } = JSON.parse(process.argv[2]);
const connection = connectTo({ kubeconfig });
const start = performance.now();
const { outcome, changes } = await runPass({
  operator,
  key: { cluster: 'bench' },
  cause: 'bench',
  settings: clusterSettingsSchema.parse(settings),
  world: { connection, table: new MemoryTable(), credential: async ({ env }) => credentials[env] },
  taps: [],
  timeLimitMs: 600_000,
  now: Date.now,
  random: Math.random,
  log: silentLog,
  metrics: noMetrics,
});
const ms = performance.now() - start;
console.log(
  JSON.stringify({ ms, outcome, writes: changes.length, mib: process.resourceUsage().maxRSS / 1024 }),
);
connection.close();
