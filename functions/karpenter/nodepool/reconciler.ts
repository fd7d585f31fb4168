import {
  conditionOf,
  defineOperator,
  formatResources,
  isTrue,
  parseResources,
  sumResources,
  together,
  type PassOf,
} from '../../../shared/index.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import { nodeClaims, type NodeClaim, type NodeClass } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import { HASH_VERSION, hashAnnotations, POOL_HASH, POOL_HASH_VERSION } from '../apis/nodepool-hash.ts';
import { monthStartMs } from '../cloud/billing.ts';
import { getNodeClass } from '../cloud/node-class.ts';
import { supports, type CloudProfile } from '../cloud/profile.ts';
import { budgetProblem } from '../disruption/budgets.ts';
import { chargedFor, HOURLY_PRICE, MONTH_FORECAST } from '../spend/rates.ts';
import { readSpend } from '../spend/record.ts';
import { usageOf, type Past } from '../spend/usage.ts';
import { describeBackoff, WASTED_PURCHASES } from './backoff.ts';
import { declareNodePool } from './declaration.ts';
import { backoffOf, registrationsOf } from './registrations.ts';
import { poolProblem } from './validation.ts';
import { describeWasted, wastedOf } from './wasted.ts';

type Pass = PassOf<ReturnType<typeof declareNodePool>>;

const NOTHING = { cpu: 0, memory: 0, pods: 0, 'ephemeral-storage': 0 };

async function reconcile(pass: Pass, cloud: CloudProfile): Promise<void> {
  const { metadata, spec } = pass.object;
  const { nodeClassRef } = spec.template.spec;
  if (!supports(cloud, nodeClassRef)) return;
  const [nodeClass, claims, past] = await together([
    getNodeClass(pass, cloud, nodeClassRef),
    // A longer name is not a label value, so no claim has it.
    metadata.name.length > 63
      ? []
      : pass.kube.list(nodeClaims, { labelSelector: `${NODE_POOL}=${metadata.name}` }),
    readSpend(pass, cloud),
  ]);
  check(
    pass,
    'ValidationSucceeded',
    'NodePoolValidationFailed',
    poolProblem(metadata.name, spec, cloud.labels),
  );
  const malformed = budgetProblem(spec.disruption.budgets);
  check(
    pass,
    'BudgetsValid',
    'MalformedBudget',
    malformed && `${malformed}; no node is disrupted until it is fixed`,
  );
  reportClass(pass, nodeClass);
  reportRegistrations(pass, nodeClass);
  check(pass, 'PurchasesHealthy', WASTED_PURCHASES, whyBackingOff(pass));
  reportCapacity(pass, claims);
  await stampHashes(pass, claims);
  await showSpend(pass, cloud, claims, past);
}

/** The month is shown to its end, because the amount so far would need a write every hour. */
async function showSpend(pass: Pass, { billing }: CloudProfile, claims: readonly NodeClaim[], past: Past) {
  const { name, annotations = {} } = pass.object.metadata;
  const nowMs = pass.now();
  const servers = claims.flatMap((claim) => chargedFor(claim) ?? []);
  const { pools, currency } = usageOf(servers, past, { billing, nowMs, untilMs: monthStartMs(nowMs, 1) });
  const { hourly = 0, month = 0 } = pools.find((each) => each.name === name) ?? {};
  const show = (amount: number, decimals: number) =>
    month > 0 ? formatPrice(amount, currency, decimals) : null;
  const wanted = { [HOURLY_PRICE]: show(hourly, 4), [MONTH_FORECAST]: show(month, 2) };
  if (Object.entries(wanted).every(([key, value]) => (annotations[key] ?? null) === value)) return;
  await pass.annotate(wanted, `show the spend of NodePool ${name}`);
}

function check(pass: Pass, type: string, reason: string, problem: string | undefined): void {
  if (problem && pass.status.find(type)?.message !== problem) pass.event('Warning', reason, problem);
  pass.status.condition(type, !problem, problem ? reason : type, problem);
}

function reportClass({ object, status }: Pass, nodeClass: NodeClass | undefined): void {
  const { nodeClassRef } = object.spec.template.spec;
  const name = `${nodeClassRef.kind} ${nodeClassRef.name}`;
  const ready = nodeClass && conditionOf(nodeClass, 'Ready');
  const fail = (reason: string, message: string) =>
    status.condition('NodeClassReady', false, reason, message);
  if (!nodeClass) fail('NodeClassNotFound', `${name} does not exist; create it, or name another`);
  else if (nodeClass.metadata.deletionTimestamp) fail('NodeClassTerminating', `${name} is being deleted`);
  else if (ready?.status === 'False') fail(ready.reason, `${name}: ${ready.message}`);
  else if (ready?.status !== 'True')
    fail('NodeClassReadinessUnknown', `it is not known yet whether ${name} is Ready`);
  else status.condition('NodeClassReady', true, 'NodeClassReady');
}

function reportRegistrations({ object, status }: Pass, nodeClass: NodeClass | undefined): void {
  const type = 'NodeRegistrationHealthy';
  const nodeClassObservedGeneration = nodeClass?.metadata.generation;
  const unedited =
    status.find(type)?.observedGeneration === object.metadata.generation &&
    status.current.nodeClassObservedGeneration === nodeClassObservedGeneration;
  status.set({ nodeClassObservedGeneration });
  const record = registrationsOf({ metadata: object.metadata, status: { nodeClassObservedGeneration } });
  const failures = record.outcomes.flatMap(({ failure }) => failure ?? []);
  if (failures.length >= 2) {
    const effect =
      backoffOf(record).waits > 0 ? '; the pool backs off until one does, or it or its class is edited' : '';
    const message = `${failures.length} of the last ${record.outcomes.length} nodes did not register${effect}`;
    status.condition(type, false, failures.at(-1) ?? 'RegistrationFailed', message);
  } else if (record.outcomes.length > failures.length) status.condition(type, true, type);
  else if (!unedited)
    status.condition(type, 'Unknown', 'AwaitingRegistration', 'no node has registered since the last edit');
}

function whyBackingOff({ object: { metadata }, status }: Pass): string | undefined {
  const pool = {
    metadata,
    status: { nodeClassObservedGeneration: status.current.nodeClassObservedGeneration },
  };
  const [registrations, wasted] = [registrationsOf(pool), wastedOf(pool)];
  const { waits } = backoffOf(registrations);
  if (waits === 0) return wasted && describeWasted(wasted);
  const { failuresInARow, outcomes } = registrations;
  return `${failuresInARow} nodes in a row did not launch or register (${outcomes.at(-1)?.failure}); see the events of NodeClaim ${outcomes.at(-1)?.claim}; the pool ${describeBackoff(waits)}, unless it or its class changes`;
}

function reportCapacity({ status }: Pass, claims: readonly NodeClaim[]): void {
  const held = claims.filter(
    (claim) =>
      claim.status?.capacity && !claim.metadata.deletionTimestamp && !isTrue(claim, 'DisruptionReason'),
  );
  const capacity = sumResources([NOTHING, ...held.map((claim) => parseResources(claim.status?.capacity))]);
  status.set({ nodes: held.length, resources: formatResources({ ...capacity, nodes: held.length }) });
}

/**
 * Claims are updated before the pool. Hashes of different versions are never compared, so no step here makes a node
 * drift.
 */
async function stampHashes(pass: Pass, claims: readonly NodeClaim[]): Promise<void> {
  const { metadata, spec } = pass.object;
  const wanted = hashAnnotations(spec);
  for (const claim of claims) {
    const { name, annotations: had, deletionTimestamp } = claim.metadata;
    if (had?.[POOL_HASH_VERSION] === HASH_VERSION || deletionTimestamp) continue;
    // One that had drifted from the template keeps its old hash, and so stays drifted.
    const drifted = isTrue(claim, 'Drifted') && conditionOf(claim, 'Drifted')?.reason === 'NodePoolDrifted';
    const annotations = drifted ? { [POOL_HASH_VERSION]: HASH_VERSION } : wanted;
    await pass.kube.patch(
      nodeClaims,
      claim,
      { metadata: { annotations } },
      { words: `restamp the pool's hash on ${name}` },
    );
  }
  if ([POOL_HASH, POOL_HASH_VERSION].some((key) => metadata.annotations?.[key] !== wanted[key]))
    await pass.annotate(wanted, `stamp NodePool ${metadata.name} with the hash of its template`);
}

export const defineNodePool = (cloud: CloudProfile) =>
  defineOperator(declareNodePool(cloud), {
    reconcile: (pass) => reconcile(pass, cloud),
    conclude({ object, status }, outcome) {
      if (object.spec && !supports(cloud, object.spec.template.spec.nodeClassRef)) return;
      status.summarize(outcome, ['ValidationSucceeded', 'NodeClassReady', 'PurchasesHealthy']);
    },
  });
