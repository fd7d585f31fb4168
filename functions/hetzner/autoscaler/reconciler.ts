import { sumOf } from '../../../shared/collections.ts';
import { combine, done, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { defineClusterOperator } from '../../../shared/runtime/operator.ts';
import { Survey } from '../disruption/candidates.ts';
import { nodeClaims } from '../kinds.ts';
import { Cluster } from '../planner/cluster.ts';
import { batchesOf } from '../planner/reservations.ts';
import { advanceCommands, closeCommands, isClear, replacementsIn } from './commands.ts';
import { autoscaler } from './declaration.ts';
import { disrupt } from './disrupt.ts';
import { Ledger } from './ledger.ts';
import { mark } from './mark.ts';
import { report } from './notices.ts';
import { listPools, observe } from './observe.ts';
import { placeOrders } from './orders.ts';
import { provision } from './provision.ts';
import { steer } from './steer.ts';

async function reconcile(context: Context): Promise<Outcome> {
  // Without the CRD there is no ledger to finish, and perhaps no right to look for one.
  if (!(await context.kube.isServed(nodeClaims))) return done;
  // Read first, so that a write to it proves that nobody has acted since the lists began.
  const ledger = await Ledger.read(context.kube);
  const leftOver = await placeOrders(context, ledger);
  const pools = await listPools(context);
  if (pools.length === 0 && ledger.entries.commands.length === 0 && !ledger.entries.proposal) return leftOver;

  const { snapshot, supply } = await observe(context, pools);
  await closeCommands(context, ledger, snapshot);
  const underWay = ledger.entries.commands;
  const cluster = new Cluster({ ...snapshot, condemned: underWay.flatMap(({ claims }) => claims) });
  context.metrics.gauge(
    'karpenter_hetzner_hourly_price',
    sumOf(cluster.hosts, ({ price = 0 }) => price),
  );

  const provisioned = await provision(context, ledger, cluster);
  const steered = await steer(context, batchesOf(cluster, provisioned.seated));
  const survey = new Survey(
    cluster,
    new Set([...provisioned.nominated, ...replacementsIn(underWay, cluster)]),
  );
  const disrupted = provisioned.busy
    ? { outcome: done, remarks: [] }
    : await disrupt(context, ledger, survey);
  const marked = await mark(context, cluster.hosts, ledger.entries.commands, survey.calm, snapshot.nowMs);
  const advanced = await advanceCommands(context, underWay, snapshot, (command) =>
    isClear(command, cluster, provisioned.homeless),
  );
  await report(context, [...provisioned.remarks, ...steered.remarks, ...(disrupted.remarks ?? [])]);
  return combine(leftOver, supply, provisioned.outcome, steered.outcome, disrupted.outcome, marked, advanced);
}

export const autoscalerOperator = defineClusterOperator(autoscaler, reconcile);
