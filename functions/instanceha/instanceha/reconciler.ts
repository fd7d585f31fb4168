import {
  attempt,
  combine,
  defineOperator,
  done,
  kinds,
  together,
  type LoosePassOf,
  type Outcome,
} from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { buildConditions, errorMessage, type Findings } from './conditions.ts';
import { configHashFor, inheritHash } from './config-hash.ts';
import { instanceHa, type Pass } from './declaration.ts';
import { applyDeployment, chooseImage, readinessOf, type Deployment } from './deployment.ts';
import { settleKeys } from './hmac.ts';
import { checkInputs, checkTlsInputs, readAgent, readInputs } from './inputs.ts';
import { manifestsFor } from './manifests.ts';
import { checkPodNetworks, networksAnnotation } from './networks.ts';
import type { PodInputs } from './pod.ts';
import { Report, unlessVanished } from './report.ts';
import { copyAgent } from './script.ts';
import { holdTopology, releaseTopologies } from './topology.ts';
import { validate } from './validation.ts';

type LoosePass = LoosePassOf<typeof instanceHa>;

async function reconcile(pass: Pass): Promise<Outcome> {
  const { name, namespace } = pass.object.metadata;
  const report = new Report();
  try {
    const live = await report.part('DeploymentReady', () =>
      pass.kube.get(kinds.deployments, name, namespace),
    );
    await report.part('InputReady', () => validate(pass, live));
    await grantRights(pass, report);
    const { mounted, keysOutcome } = await prepareInputs(pass, report, live);
    return combine(await attempt(() => runAgent(pass, report, live, mounted)), keysOutcome);
  } finally {
    setConditions(pass, report.findings);
  }
}

async function grantRights({ children, object }: Pass, report: Report): Promise<void> {
  const { serviceAccount, role, roleBinding } = manifestsFor(object);
  await report.step('ServiceAccountReady', () => children.apply(kinds.serviceAccounts, serviceAccount));
  await report.step('RoleReady', () => children.apply(kinds.roles, role));
  await report.step('RoleBindingReady', () => children.apply(kinds.roleBindings, roleBinding));
}

/** Checks what the user supplies, and writes the agent's copy and its keys. */
async function prepareInputs(pass: Pass, report: Report, live: Deployment | undefined) {
  const { found, inherited, config, agent } = await report.step('InputReady', async () => {
    const found = await readInputs(pass);
    const inherited = await inheritHash(pass, live, found);
    return { found, inherited, config: await checkInputs(pass, found), agent: await readAgent(pass) };
  });
  await report.step('TLSInputReady', () => checkTlsInputs(pass, found));
  const script = await report.part('InputReady', () => copyAgent(pass, agent, found.script));
  const keys = await report.part('InputReady', () => settleKeys(pass, found.hmac));

  const configHash = configHashFor(pass.secrets, { ...found, config, script, hmac: keys.secret }, inherited);
  return {
    mounted: { configHash, metricsSecret: found.certificate?.metadata.name },
    keysOutcome: keys.outcome,
  };
}

async function runAgent(
  pass: Pass,
  report: Report,
  live: Deployment | undefined,
  mounted: Pick<PodInputs, 'configHash' | 'metricsSecret'>,
): Promise<Outcome> {
  const [networks, image] = await together([
    report.part('NetworkAttachmentsReady', () => networksAnnotation(pass)),
    report.part('DeploymentReady', () => chooseImage(pass)),
  ]);
  const topology = await report.step('TopologyReady', () => holdTopology(pass));
  await report.step('CreateServiceReady', () =>
    unlessVanished(
      pass.children.apply(kinds.services, manifestsFor(pass.object).service),
      'Create service in progress',
    ),
  );
  // A second InstanceHa for this cloud may have been created after the pass began.
  if (!live) await report.part('InputReady', () => validate(pass, live));
  const deployment = await report.part('DeploymentReady', () =>
    applyDeployment(pass, live, { ...mounted, networks, image, topology }),
  );
  report.findings.DeploymentReady = readinessOf(deployment);
  report.findings.NetworkAttachmentsReady = await report.part('NetworkAttachmentsReady', () =>
    checkPodNetworks(pass, deployment.status?.readyReplicas ?? 0),
  );
  return done;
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
  /** For the two exits that `reconcile` does not see. */
  conclude(pass, outcome) {
    if (outcome.type === 'done') return;
    if (pass.object.metadata.deletionTimestamp) {
      const message = errorMessage('TopologyReady', outcome.message);
      setConditions(pass, { TopologyReady: { severity: 'Warning', message } });
    } else if (!pass.object.spec) {
      setConditions(pass, {
        InputReady: { severity: 'Error', message: errorMessage('InputReady', outcome.message) },
      });
    }
  },
});
