import {
  attempt,
  combine,
  defineOperator,
  done,
  outcomeOf,
  wait,
  type LoosePassOf,
  type Outcome,
  type Unfinished,
} from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { isFinal, type SecretKeyRef } from '../apis/kinds.ts';
import { provision, waitingForToken } from './consumer.ts';
import { request, type Pass } from './declaration.ts';
import { expiryOf } from './expiry.ts';
import { readTemplate, requestExport } from './export-request.ts';
import { storeKubeconfig } from './kubeconfig.ts';
import { claimNamespace, findNamespace } from './namespace.ts';
import { checkWritable, readSlot, responseOf, writeResponse } from './response.ts';
import { restoreResponse } from './restore.ts';
import { during, Refusal } from './stops.ts';
import { checkSpec, locationFor } from './wanted.ts';

async function reconcile(pass: Pass): Promise<Outcome> {
  const { spec, status } = pass.object;
  if ((expiryOf(spec, status) ?? Infinity) <= pass.now()) {
    await pass.kube.delete(request.kind, pass.object, { words: 'delete the request, whose TTL has passed' });
    return done;
  }
  const outcome = isFinal(status) ? await maintain(pass) : await fulfil(pass);
  const expiry = expiryOf(spec, pass.status.current);
  if (expiry === undefined) return outcome;
  return combine(
    outcome,
    wait(expiry - pass.now(), 'AwaitingExpiry', `to be deleted at ${timestamp(expiry)}`),
  );
}

async function fulfil(pass: Pass): Promise<Outcome> {
  const location = locationFor(pass.object);
  pass.status.set({ phase: 'Pending', kubeconfigSecretRef: location });
  try {
    await respond(pass, location);
    finish(pass, 'Succeeded');
    return setReady(pass, location, done);
  } catch (error) {
    if (error instanceof Refusal) return refuse(pass, error.outcome);
    return setReady(pass, location, outcomeOf(error));
  }
}

async function respond(pass: Pass, location: SecretKeyRef): Promise<void> {
  const handle = <T>(step: () => Promise<T>) => during('HandleResourcesFailed', step);

  // Whatever can refuse the request is looked at before the first write.
  const identity = checkSpec(pass.object);
  const template = await handle(() => readTemplate(pass));
  const namespace = await handle(() => findNamespace(pass, identity));
  const slot = await during('SecretCreationFailed', async () => {
    const found = await readSlot(pass, location, namespace.name);
    await checkWritable(pass, found);
    return found;
  });

  await handle(() => claimNamespace(pass, identity, namespace));
  pass.status.set({ namespace: namespace.name });
  const consumer = await handle(() => provision(pass, identity, namespace.name));
  const { issued } = consumer;
  if (!issued) throw waitingForToken(namespace.name);
  const kubeconfig = await handle(() => storeKubeconfig(pass, consumer, issued));
  if (template) await handle(() => requestExport(pass, template, namespace.name));
  await during('SecretCreationFailed', async () =>
    writeResponse(pass, slot, await responseOf(pass, kubeconfig)),
  );
}

/** A finished request is handled by its status. Edits to the spec are ignored, except for the TTL. */
async function maintain(pass: Pass): Promise<Outcome> {
  const { phase, kubeconfigSecretRef: location } = pass.status.current;
  if (phase !== 'Succeeded' || !location) return done;
  return setReady(pass, location, await attempt(() => restoreResponse(pass, location)));
}

function setReady({ status }: Pass, { name }: SecretKeyRef, outcome: Outcome): Outcome {
  if (outcome.type === 'done')
    status.condition('Ready', true, 'SecretReady', `Binding response secret "${name}" is ready`);
  else status.condition('Ready', false, outcome.reason, outcome.message);
  return outcome;
}

function finish({ status, now }: LoosePassOf<typeof request>, phase: 'Succeeded' | 'Failed'): void {
  status.set({ phase, completionTime: timestamp(now()) });
}

function refuse(pass: LoosePassOf<typeof request>, outcome: Unfinished): Outcome {
  finish(pass, 'Failed');
  if (outcome.reason === 'IdentityConflict') pass.status.set({ namespace: undefined });
  pass.status.condition('Ready', false, outcome.reason, outcome.message);
  pass.event('Warning', outcome.reason, outcome.message);
  return outcome;
}

export const requestOperator = defineOperator(request, {
  reconcile,
  /** For a spec that does not parse, which `reconcile` never sees. */
  conclude(pass, outcome) {
    if (!pass.object.spec && !isFinal(pass.object.status) && outcome.type === 'stalled')
      refuse(pass, outcome);
  },
});
