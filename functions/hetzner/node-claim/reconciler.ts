import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import { defineOperator } from '../../../shared/runtime/operator.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import { REFUSED } from '../api/errors.ts';
import { affirm, concludeReady } from '../conditions.ts';
import type { Node } from '../kinds.ts';
import { awaitNode } from './boot.ts';
import { EXPIRY_HORIZON_MS, expiryMsOf, nodeClaim } from './declaration.ts';
import { launch } from './launch.ts';
import { initialize, register } from './register.ts';
import { repairVerdict, whilePaused } from './repair.ts';
import { NO_NODE_YET, nodesOf, retire, type LoosePass, type Pass } from './steps.ts';
import { terminate } from './terminate.ts';

const STAGES = ['Launched', 'Registered', 'Initialized'];

async function reconcile(pass: Pass): Promise<Outcome> {
  const { object, status } = pass;
  for (const type of STAGES)
    if (!status.find(type)) status.condition(type, 'Unknown', 'AwaitingReconciliation');

  const leftMs = expiryMsOf(object) - pass.now();
  const expired = `it is older than expireAfter, ${object.spec.expireAfter}`;
  if (leftMs <= 0 && !pass.settings.disruptionPaused) return retire(pass, 'Expired', expired);
  const expiry = leftMs <= 0 ? whilePaused(expired) : wait(leftMs, 'Expiring', 'it is near its expireAfter');

  return combine(await advance(pass), leftMs < EXPIRY_HORIZON_MS ? expiry : done);
}

async function advance(pass: Pass): Promise<Outcome> {
  if (!pass.status.current.providerID) return launch(pass);
  affirm(pass.status, 'Launched');
  const found = await nodesOf(pass);
  const [node] = found;
  if (node && found.length === 1) return tend(pass, node);
  if (isTrue(pass.object, 'Registered')) return node ? done : nodeVanished(pass);

  if (node)
    pass.status.condition('Registered', false, 'MultipleNodesFound', 'several Nodes have this provider ID');
  else pass.status.condition('Registered', 'Unknown', ...NO_NODE_YET);
  return awaitNode(pass);
}

async function tend(pass: Pass, found: Node): Promise<Outcome> {
  if (found.metadata.deletionTimestamp) return retire(pass, 'NodeDeleted', 'its Node is being deleted');
  const node = await register(pass, found);
  await initialize(pass, node);
  const repair = await repairVerdict(pass, node);
  if (repair !== 'due') return repair;
  return retire(pass, 'NodeRepair', 'its Node has not been Ready for 5 minutes');
}

/** Someone took the Node's finalizer off. The server would bill on with nothing to run. */
async function nodeVanished(pass: Pass): Promise<Outcome> {
  const message = 'its Node no longer exists';
  return pass.settings.disruptionPaused ? whilePaused(message) : retire(pass, 'NodeDeleted', message);
}

function conclude({ object, status, event }: LoosePass, outcome: Outcome): void {
  if (outcome.type !== 'done' && (object.metadata.deletionTimestamp || !object.spec))
    status.condition('Ready', false, outcome.reason, outcome.message);
  else concludeReady(status, STAGES);
  const ready = status.find('Ready');
  if (ready?.reason === REFUSED && conditionOf(object, 'Ready')?.reason !== REFUSED)
    event('Warning', REFUSED, ready.message);
}

export const nodeClaimOperator = defineOperator(nodeClaim, { reconcile, finalize: terminate, conclude });
