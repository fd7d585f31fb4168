import {
  attempt,
  combine,
  defineOperator,
  kinds,
  outcomeOf,
  together,
  type LoosePassOf,
  type Outcome,
} from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import {
  buildConditions,
  conditionFor,
  errorMessage,
  findingsIn,
  type ConditionType,
  type Findings,
} from './conditions.ts';
import { configHashFor, inheritHash } from './config-hash.ts';
import { instanceHa, type Pass } from './declaration.ts';
import {
  adoptionFor,
  applyDeployment,
  chooseImage,
  needsFixedUser,
  readinessOf,
  variableOf,
  type Deployment,
} from './deployment.ts';
import { settleKeys } from './hmac.ts';
import { checkInputs, checkTlsInputs, readAgent, readInputs } from './inputs.ts';
import { manifestsFor } from './manifests.ts';
import { checkPodNetworks, networksAnnotation } from './networks.ts';
import type { PodInputs } from './pod.ts';
import { readAgentAhead } from './read-ahead.ts';
import { Report, unlessVanished } from './report.ts';
import { copyAgent } from './script.ts';
import { holdTopology, releaseTopologies } from './topology.ts';
import { validate } from './validation.ts';

type LoosePass = LoosePassOf<typeof instanceHa>;

async function reconcile(pass: Pass): Promise<Outcome> {
  const { name, namespace } = pass.object.metadata;
  const report = new Report();
  readAgentAhead(pass);
  try {
    const live = await report.part('DeploymentReady', () =>
      pass.kube.get(kinds.deployments, name, namespace),
    );
    await report.part('InputReady', () => validate(pass, live));
    const rights = await grantRights(pass, report, live);
    // An agent that runs still gets its edits, but none is started without its own account and permissions.
    if (rights.type !== 'done' && (rights.type !== 'stalled' || !live)) return rights;
    const agent = await attempt(async () => {
      const { mounted, outcome } = await prepareInputs(pass, report, live);
      return combine(await attempt(() => runAgent(pass, report, live, mounted)), outcome);
    });
    return combine(rights, agent);
  } finally {
    setConditions(pass, report.findings);
  }
}

async function grantRights({ children, object }: Pass, report: Report, live: Deployment | undefined) {
  const { serviceAccount, role, roleBinding } = manifestsFor(object);
  const options = adoptionFor(object, live);
  const step = (type: ConditionType, apply: () => Promise<unknown>) =>
    attempt(async () => {
      await report.step(type, apply);
    });
  const parts = combine(
    ...(await Promise.all([
      step('ServiceAccountReady', () => children.apply(kinds.serviceAccounts, serviceAccount, options)),
      step('RoleReady', () => children.apply(kinds.roles, role, options)),
    ])),
  );
  // The binding must not hand out someone else's Role, or hand ours to someone else's account.
  if (parts.type !== 'done') return parts;
  return step('RoleBindingReady', () => children.apply(kinds.roleBindings, roleBinding, options));
}

/** Checks what the user supplies, and writes the agent's copy and its keys. */
async function prepareInputs(pass: Pass, report: Report, live: Deployment | undefined) {
  const { found, inherited, config, agent } = await report.step('InputReady', async () => {
    const found = await readInputs(pass);
    const inherited = await inheritHash(pass, live, found);
    return { found, inherited, config: await checkInputs(pass, found), agent: await readAgent(pass) };
  });
  await report.step('TLSInputReady', () => checkTlsInputs(pass, found));
  const metricsSecret = found.certificate?.metadata.name;
  try {
    const [script, keys] = await report.part('InputReady', () =>
      together([copyAgent(pass, agent, found.script), settleKeys(pass, found.hmac)]),
    );
    const configHash = configHashFor(
      pass.secrets,
      { ...found, config, script, hmac: keys.secret },
      inherited,
    );
    return { mounted: { configHash, metricsSecret }, outcome: keys.outcome };
  } catch (error) {
    // While one of the two is stuck, the agent keeps its inputs and still gets the edits of the spec.
    const [outcome, configHash] = [outcomeOf(error), live && variableOf(live, 'CONFIG_HASH')];
    if (outcome.type !== 'stalled' || !configHash) throw error;
    return { mounted: { configHash, metricsSecret }, outcome };
  }
}

async function runAgent(
  pass: Pass,
  report: Report,
  live: Deployment | undefined,
  mounted: Pick<PodInputs, 'configHash' | 'metricsSecret'>,
): Promise<Outcome> {
  const [networks, image, fixedUser] = await together([
    report.part('NetworkAttachmentsReady', () => networksAnnotation(pass)),
    report.part('DeploymentReady', () => chooseImage(pass)),
    report.part('DeploymentReady', () => needsFixedUser(pass, live)),
  ]);
  const topology = await report.step('TopologyReady', () => holdTopology(pass));
  const service = await attempt(async () => {
    const write = () => pass.children.apply(kinds.services, manifestsFor(pass.object).service);
    await report.step('CreateServiceReady', () => unlessVanished(write(), 'Create service in progress'));
  });
  const pods = await attempt(async () => {
    // A second InstanceHa for this cloud may have been created after the pass began.
    if (!live) await report.part('InputReady', () => validate(pass, live));
    const deployment = await report.part('DeploymentReady', () =>
      applyDeployment(pass, live, { ...mounted, networks, image, topology, fixedUser }),
    );
    report.findings.DeploymentReady = readinessOf(deployment);
    report.findings.NetworkAttachmentsReady = await report.part('NetworkAttachmentsReady', () =>
      checkPodNetworks(pass, deployment.status?.readyReplicas ?? 0),
    );
  });
  return combine(service, pods);
}

function setConditions({ object, status, now }: LoosePass, findings: Findings): void {
  const around = {
    hasTopology: !!object.spec?.topologyRef,
    before: object.status?.conditions ?? [],
    now: timestamp(now()),
  };
  status.set({ conditions: buildConditions(findings, around) });
}

export const instanceHaOperator = defineOperator(instanceHa, {
  reconcile,
  async finalize(pass) {
    await releaseTopologies(pass);
    if (!pass.status.current.hmacKeyRotationSynced) return;
    // Another finalizer may keep the object, and the status cannot be saved after ours is removed.
    pass.status.set({ hmacKeyRotationSynced: undefined });
    await pass.saveStatus();
  },
  /** For the exits and the stalls that `reconcile` does not see. */
  conclude(pass, outcome) {
    if (outcome.type === 'done') return;
    if (pass.object.metadata.deletionTimestamp) {
      const message = errorMessage('TopologyReady', outcome.message);
      return setConditions(pass, { TopologyReady: { severity: 'Warning', message } });
    }
    if (!pass.object.spec) {
      const message = errorMessage('InputReady', outcome.message);
      return setConditions(pass, { InputReady: { severity: 'Error', message } });
    }
    const type = conditionFor(outcome);
    if (!type) return;
    const problem = {
      severity: 'Error',
      reason: outcome.reason,
      message: errorMessage(type, outcome.message),
    };
    setConditions(pass, { ...findingsIn(pass.status.current.conditions ?? []), [type]: problem });
  },
});
