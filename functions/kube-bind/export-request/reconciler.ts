import {
  combine,
  controllerReference,
  defineOperator,
  done,
  ensure,
  MINUTE,
  SECOND,
  Stop,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { isFinal, isLive, serviceExports, serviceNamespaces, type Export } from '../apis/kinds.ts';
import { OWNER, UPDATE_POLICY } from '../apis/names.ts';
import { problemOf, setCondition, worstCondition } from '../common/conditions.ts';
import { sameExport } from '../common/same-export.ts';
import { expiryOf, exportRequest, type Pass } from './declaration.ts';
import { createExport } from './new-export.ts';
import { checkSpec, Rejection, wantedNamespaces } from './validation.ts';

async function reconcile(pass: Pass): Promise<Outcome> {
  const { kube, object } = pass;
  const expiry = expiryOf(object);
  const outcome = isFinal(object.status) ? await keepPolicy(pass) : await settle(pass);
  const leftMs = expiry - pass.now();
  // One that has just become final is deleted by the next pass, so that its status is saved first.
  if (leftMs > 0 || !isFinal(object.status))
    return combine(outcome, wait(leftMs, 'AwaitingExpiry', `to be deleted at ${timestamp(expiry)}`));
  const words = 'delete the export request, which is ten minutes old';
  await kube.delete(exportRequest.kind, object, { words });
  return done;
}

/** Returns once the phase is final. Until then it throws. */
async function settle(pass: Pass): Promise<Outcome> {
  try {
    await fulfil(pass);
    pass.status.set({ phase: 'Succeeded' });
    return done;
  } catch (error) {
    if (!(error instanceof Rejection)) throw error;
    const { outcome } = error;
    pass.status.set({ phase: 'Failed', terminalMessage: outcome.message });
    if (outcome.reason.endsWith('PermissionClaim')) setCondition(pass, 'PermissionClaim', outcome);
    return outcome;
  }
}

async function fulfil(pass: Pass): Promise<void> {
  const { kube, object, settings } = pass;
  const { name, namespace } = object.metadata;
  checkSpec(object, settings);
  const made = (await kube.get(serviceExports, name, namespace)) ?? (await createExport(pass));
  if (!isLive(made)) {
    const message = `an earlier APIServiceExport ${name} is still being deleted`;
    throw new Stop(wait(SECOND, 'ExportTerminating', message, MINUTE));
  }
  // A request never changes an export, or a consumer could add to what it was given.
  if (!sameExport(made.spec, object.spec)) {
    const message = `APIServiceExport ${name} exists with other resources or claims; give the request another name`;
    throw new Rejection({ reason: 'ExportConflict', message });
  }
  await recordPolicy(pass, made);
  await createNamespaces(pass, made);
}

/** Upstream's backend keeps the policy nowhere but in the request, so a request that it answered is read too. */
async function keepPolicy(pass: Pass): Promise<Outcome> {
  const { metadata, spec, status } = pass.object;
  if (status?.phase !== 'Succeeded' || spec.schemaUpdatePolicy !== 'Always') return done;
  const made = await pass.kube.get(serviceExports, metadata.name, metadata.namespace);
  if (made) await recordPolicy(pass, made);
  return done;
}

async function recordPolicy({ kube, object }: Pass, { metadata }: Export): Promise<void> {
  if (object.spec.schemaUpdatePolicy !== 'Always' || metadata.annotations?.[UPDATE_POLICY]) return;
  const { name, namespace } = metadata;
  const patch = { metadata: { annotations: { [UPDATE_POLICY]: 'Always' } } };
  await kube.patch(serviceExports, { metadata: { name, namespace } }, patch);
}

async function createNamespaces({ kube, object }: Pass, owner: Export): Promise<void> {
  const ownerReferences = [controllerReference(owner)];
  await inParallel(wantedNamespaces(object), async ({ metadata }) => {
    const found = await ensure(kube, serviceNamespaces, {
      metadata: { ...metadata, labels: { [OWNER]: 'provider' }, ownerReferences },
      spec: {},
    });
    if (!isLive(found)) {
      const message = `an earlier APIServiceNamespace ${metadata.name} is still being deleted`;
      throw new Stop(wait(SECOND, 'NamespaceTerminating', message, MINUTE));
    }
    // A restore from a backup drops owner references.
    if (found.metadata.labels?.[OWNER] === 'provider' && !found.metadata.ownerReferences?.length)
      await kube.patch(serviceNamespaces, found, { metadata: { ownerReferences } });
  });
}

export const exportRequestOperator = defineOperator(exportRequest, {
  reconcile,
  conclude(pass, outcome) {
    const { phase = 'Pending' } = pass.status.current;
    if (!isFinal(pass.object.status)) {
      pass.status.set({ phase });
      setCondition(
        pass,
        'ExportsReady',
        phase === 'Succeeded' || outcome.type === 'done' ? undefined : outcome,
      );
    }
    const stall = outcome.type === 'stalled' ? problemOf(outcome) : undefined;
    setCondition(pass, 'Ready', stall ?? worstCondition(pass));
  },
});
