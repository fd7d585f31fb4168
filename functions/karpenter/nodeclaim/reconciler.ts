import { combine, conditionOf, defineOperator, done, isTrue, type Outcome } from '../../../shared/index.ts';
import { concludeReady, setTrue } from '../apis/conditions.ts';
import type { Node } from '../apis/kinds.ts';
import { refusedReason } from '../cloud/errors.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import { withCloud, type ConnectCloud } from '../cloud/provider.ts';
import { awaitNode } from './boot.ts';
import { declareNodeClaim } from './declaration.ts';
import { expiryVerdict, heldByVolume } from './expiry.ts';
import { launch } from './launch.ts';
import { openIfOverdue } from './open.ts';
import { initialize, register } from './register.ts';
import { repairVerdict, whilePaused } from './repair.ts';
import { deleteClaim, NO_NODE_YET, nodesOf, type LoosePass, type Pass } from './steps.ts';
import { terminate } from './terminate.ts';

const STAGES = ['Launched', 'Registered', 'Initialized'];

async function reconcile(pass: Pass): Promise<Outcome> {
  const { status } = pass;
  for (const type of STAGES)
    if (!status.find(type)) status.condition(type, 'Unknown', 'AwaitingReconciliation');

  const expiry = await expiryVerdict(pass);
  if (expiry.type === 'due') return deleteClaim(pass, 'Expired', expiry.message);
  return combine(await advance(pass), expiry);
}

async function advance(pass: Pass): Promise<Outcome> {
  if (!pass.status.current.providerID) return launch(pass);
  setTrue(pass.status, 'Launched');
  const { found, namesake } = await nodesOf(pass);
  const [node] = found;
  if (node && found.length === 1) return reconcileNode(pass, node);
  if (isTrue(pass.object, 'Registered')) return node ? done : nodeVanished(pass);

  if (node)
    pass.status.condition('Registered', false, 'MultipleNodesFound', 'several Nodes have this provider ID');
  else pass.status.condition('Registered', 'Unknown', ...whyUnregistered(pass, namesake));
  return awaitNode(pass);
}

function whyUnregistered({ status }: Pass, namesake: Node | undefined): readonly [string, string] {
  if (!namesake) return NO_NODE_YET;
  const [node, theirs] = [`Node ${namesake.metadata.name}`, namesake.spec?.providerID];
  if (theirs) {
    const fix = 'run the kubelet with --cloud-provider=external, and no other cloud controller';
    return [
      'ProviderIDMismatch',
      `${node} has the provider ID ${theirs}, not ${status.current.providerID}; ${fix}`,
    ];
  }
  const fix =
    "check that the cloud controller manager runs, and that it knows the network of the Node's IP address";
  return ['ProviderIDMissing', `${node} has joined but has no provider ID; ${fix}`];
}

async function reconcileNode(pass: Pass, found: Node): Promise<Outcome> {
  if (found.metadata.deletionTimestamp) return deleteClaim(pass, 'NodeDeleted', 'its Node is being deleted');
  const { node, outcome } = await openIfOverdue(pass, await register(pass, found));
  await initialize(pass, node);
  const repair = await repairVerdict(pass, node);
  if (repair.type !== 'due') return combine(repair, outcome);
  return (await heldByVolume(pass, repair.message)) ?? deleteClaim(pass, 'NodeRepair', repair.message);
}

/** Someone removed the Node's finalizer and deleted it. The server would still be billed, with nothing to run. */
async function nodeVanished(pass: Pass): Promise<Outcome> {
  const message = 'its Node no longer exists';
  return pass.settings.disruptionPaused ? whilePaused(message) : deleteClaim(pass, 'NodeDeleted', message);
}

function conclude(
  { object, status, event }: Omit<LoosePass, 'cloud'>,
  outcome: Outcome,
  cloud: CloudProfile,
): void {
  if (outcome.type !== 'done' && (object.metadata.deletionTimestamp || !object.spec))
    status.condition('Ready', false, outcome.reason, outcome.message);
  else concludeReady(status, STAGES);
  const [ready, refused] = [status.find('Ready'), refusedReason(cloud)];
  if (ready?.reason === refused && conditionOf(object, 'Ready')?.reason !== refused)
    event('Warning', refused, ready.message);
}

export const defineNodeClaim = (cloud: CloudProfile, connect: ConnectCloud) =>
  defineOperator(declareNodeClaim(cloud), {
    reconcile: (pass) => reconcile(withCloud(pass, connect)),
    finalize: (pass) => terminate(withCloud(pass, connect)),
    conclude: (pass, outcome) => conclude(pass, outcome, cloud),
  });
