import {
  attempt,
  combine,
  defineOperator,
  done,
  kinds,
  stalled,
  Stop,
  together,
  type Outcome,
  type PassOf,
} from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { CoderClient } from '../api/client.ts';
import { pingCoder, probeEach } from '../api/probe.ts';
import { readEntry, valueOf } from '../common/entries.ts';
import { claimEntry } from '../common/entry-claims.ts';
import { entryRef } from '../common/secret-refs.ts';
import { refuseServiceName, runWorkload } from '../common/workload.ts';
import { requireAddress } from './address.ts';
import { REGISTERED, workspaceProxy } from './declaration.ts';
import { deregisterAll, deregisterSuperseded } from './deregister.ts';
import { deploymentFor, serviceFor, TEMPLATE, type PodInputs } from './manifests.ts';
import { readProxyAhead } from './read-ahead.ts';
import { register, type Registered } from './register.ts';
import type { Bootstrap } from './schema.ts';
import { describeToken } from './token.ts';
import { generatedRefOf, workloadNameOf } from './wanted.ts';

type Pass = PassOf<typeof workspaceProxy>;

const TOKEN_READY = 'TokenSecretReady';

function reconcile(pass: Pass): Promise<Outcome> {
  const { metadata, spec } = pass.object;
  refuseServiceName(workloadNameOf(metadata.name));
  // Only the Go operator keeps it up to date.
  pass.status.drop('CredentialsReady');
  pass.status.drop(spec.bootstrap ? TOKEN_READY : REGISTERED);
  readProxyAhead(pass);
  return spec.bootstrap ? runBootstrapped(pass, spec.bootstrap) : runDirect(pass);
}

/** The user has registered the proxy. Coder is not called, and the Secret is read only to report on it. */
async function runDirect(pass: Pass): Promise<Outcome> {
  const { metadata, spec } = pass.object;
  const primaryURL = spec.primaryAccessURL?.trim();
  const tokenRef = spec.proxySessionTokenSecretRef && entryRef(spec.proxySessionTokenSecretRef, 'token');
  if (!primaryURL || !tokenRef?.name)
    return stalled(
      'InvalidSpec',
      'set spec.bootstrap, or both spec.primaryAccessURL and spec.proxySessionTokenSecretRef',
    );

  pass.status.set({ registered: undefined, proxyTokenSecretRef: tokenRef });
  const token = await attempt(() =>
    pass.status.step(TOKEN_READY, { ok: 'SecretReady', failed: 'SecretUnreadable' }, async () => {
      valueOf(await readEntry(pass, metadata.namespace, tokenRef), 'spec.proxySessionTokenSecretRef');
    }),
  );
  return combine(token, await runPods(pass, { primaryURL, tokenRef }));
}

async function runBootstrapped(pass: Pass, bootstrap: Bootstrap): Promise<Outcome> {
  const { metadata, spec, status: before } = pass.object;
  const tokenRef = generatedRefOf(metadata.name, bootstrap);
  const primaryURL = spec.primaryAccessURL?.trim() || bootstrap.coderURL;
  let pods: PodInputs | undefined;
  let registered: Registered | undefined;

  const registration = await attempt(() =>
    pass.status.step(REGISTERED, { ok: 'Registered', failed: 'RegistrationFailed' }, async () => {
      if (sameJson(tokenRef, entryRef(bootstrap.credentialsSecretRef, 'token'))) {
        const message = `the proxy's token would overwrite the session token in Secret ${tokenRef.name}; set another spec.bootstrap.generatedTokenSecretName`;
        throw new Stop(stalled('InvalidSpec', message));
      }
      const stored = await claimEntry(pass, await readEntry(pass, metadata.namespace, tokenRef), primaryURL);
      // The inputs start from the stored token, so that spec edits still apply while Coder is failing.
      const held = describeToken(pass, stored);
      if (held) pods = { primaryURL, tokenRef, token: held, provisional: true };
      registered = await register(pass, bootstrap, stored, primaryURL);
      const dialled = spec.primaryAccessURL?.trim() || registered.requiredURL || primaryURL;
      pods = { primaryURL: dialled, tokenRef, token: registered.token };
      pass.status.set({ registered: true });
    }),
  );
  // A Secret that we may not write may hold another object's token, which our pods must not use.
  const foreign = registration.type === 'stalled' && registration.reason === 'ChildConflict';
  const workload = await runPods(pass, foreign ? undefined : pods);

  const cleanUp = await attempt(async () => {
    if (!registered || workload !== done) return;
    const old = before?.proxyTokenSecretRef?.name;
    if (old && old !== tokenRef.name) await pass.children.remove(kinds.secrets, old);
    pass.status.set({ proxyTokenSecretRef: tokenRef });
    await deregisterSuperseded(pass, registered);
  });
  return combine(registration, workload, cleanUp);
}

/** Without inputs it leaves the Deployment as it is, and only reports on it. */
function runPods(pass: Pass, inputs: PodInputs | undefined): Promise<Outcome> {
  const { object, children } = pass;
  return runWorkload(pass, workloadNameOf(object.metadata.name), async (live) => {
    const options = { live: live ?? null, template: TEMPLATE };
    const [deployment] = await together([
      inputs ? children.apply(kinds.deployments, deploymentFor(object, inputs, live), options) : live,
      children.apply(kinds.services, serviceFor(object)),
    ]);
    return deployment;
  });
}

export const workspaceProxyOperator = defineOperator(workspaceProxy, {
  reconcile,
  finalize: deregisterAll,
  conclude({ object, status }, outcome) {
    status.set({ phase: status.current.phase ?? 'Pending' });
    status.summarize(outcome, [object.spec?.bootstrap ? REGISTERED : TOKEN_READY, 'DeploymentReady']);
  },
  probe: (context) =>
    probeEach(context, workspaceProxy, ({ metadata: { namespace = '' }, spec: { bootstrap } }) => ({
      Coder:
        bootstrap &&
        (() =>
          pingCoder(
            new CoderClient(context, requireAddress(context.settings, namespace, bootstrap.coderURL)),
          )),
    })),
});
