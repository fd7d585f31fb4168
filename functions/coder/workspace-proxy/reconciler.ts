import { sameJson } from '../../../shared/json.ts';
import { deployments, secrets, services } from '../../../shared/kube/kinds.ts';
import { combine, done, stalled, type Outcome } from '../../../shared/queue/outcome.ts';
import { defineOperator, type PassOf } from '../../../shared/runtime/operator.ts';
import { attempt, Stop, together } from '../../../shared/runtime/stop.ts';
import { CoderClient } from '../client.ts';
import { entryRef, readEntry, valueOf } from '../entries.ts';
import { pingCoder, probeEach } from '../probe.ts';
import { awaitsAnEdit, refuseServiceName, runWorkload } from '../workload.ts';
import { requireAddress } from './address.ts';
import { REGISTERED, workspaceProxy } from './declaration.ts';
import { deregisterAll, deregisterSuperseded } from './deregister.ts';
import { deploymentFor, serviceFor, type PodInputs } from './manifests.ts';
import { register, type Registered } from './register.ts';
import type { Bootstrap } from './schema.ts';
import { describeToken } from './token.ts';
import { generatedRefOf, workloadNameOf } from './wanted.ts';

type Pass = PassOf<typeof workspaceProxy>;

const TOKEN_READY = 'TokenSecretReady';

function reconcile(pass: Pass): Promise<Outcome> {
  const { metadata, spec } = pass.object;
  refuseServiceName(workloadNameOf(metadata.name));
  pass.status.drop(spec.bootstrap ? TOKEN_READY : REGISTERED);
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
      const stored = await readEntry(pass, metadata.namespace, tokenRef);
      // Trouble with Coder must not freeze the pods, so they start from the token that we have.
      const held = describeToken(pass, stored);
      if (held) pods = { primaryURL, tokenRef, token: held, provisional: true };
      registered = await register(pass, bootstrap, stored);
      pods = { primaryURL, tokenRef, token: registered.token };
      pass.status.set({ registered: true });
    }),
  );
  // The token in a Secret that is not ours to write may be another's, and no pod of ours should use it.
  const foreign = registration.type === 'stalled' && registration.reason === 'ChildConflict';
  const workload = await runPods(pass, foreign ? undefined : pods);

  const cleanUp = await attempt(async () => {
    if (!registered || workload !== done) return;
    const old = before?.proxyTokenSecretRef?.name;
    if (old && old !== tokenRef.name) await pass.children.remove(secrets, old);
    pass.status.set({ proxyTokenSecretRef: tokenRef });
    await deregisterSuperseded(pass, registered);
  });
  return combine(registration, workload, cleanUp);
}

/** Without inputs it leaves the Deployment as it is, and only reports on it. */
function runPods(pass: Pass, inputs: PodInputs | undefined): Promise<Outcome> {
  const { object, children } = pass;
  return runWorkload(pass, workloadNameOf(object.metadata.name), async (live) => {
    const untouched = !inputs || (awaitsAnEdit(object, live) && inputs.token?.origin?.issuedAt === undefined);
    const [deployment] = await together([
      untouched
        ? live
        : children.apply(deployments, deploymentFor(object, inputs, live), { live: live ?? null }),
      children.apply(services, serviceFor(object)),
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
