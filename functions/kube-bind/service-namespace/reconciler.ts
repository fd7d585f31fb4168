import {
  createOrRead,
  defineOperator,
  done,
  kinds,
  MINUTE,
  SECOND,
  wait,
  type LoosePassOf,
  type Outcome,
  type PassOf,
  type Unfinished,
} from '../../../shared/index.ts';
import { isLive } from '../apis/kinds.ts';
import { PROBLEM, SERVES } from '../apis/names.ts';
import {
  namespaceProblem,
  prefixedName,
  providerNamespaceOf,
  servedBy,
  serves,
} from '../common/provider-namespace.ts';
import { serviceNamespace } from './declaration.ts';

type Pass = PassOf<typeof serviceNamespace>;

async function reconcile(pass: Pass): Promise<Outcome> {
  const { kube, object, settings } = pass;
  const name = providerNamespaceOf(object, settings);
  let namespace = await kube.get(kinds.namespaces, name);
  if (!namespace && !namespaceProblem(object, undefined, settings)) {
    const metadata = { name, annotations: { [SERVES]: servedBy(object) } };
    namespace = await createOrRead(kube, kinds.namespaces, { metadata });
  }

  const problem = namespaceProblem(object, namespace, settings);
  await report(pass, problem);
  if (!problem && namespace && !isLive(namespace))
    return wait(2 * SECOND, 'NamespaceTerminating', `namespace ${name} is still being deleted`, MINUTE);
  pass.status.set({ namespace: problem ? undefined : name });
  return problem ?? done;
}

async function report(pass: Pass, problem: Unfinished | undefined): Promise<void> {
  const text = problem && `${problem.reason}: ${problem.message}`;
  if (pass.object.metadata.annotations?.[PROBLEM] === text) return;
  await pass.annotate({ [PROBLEM]: text ?? null });
  if (problem) pass.event('Warning', problem.reason, problem.message);
}

/** Upstream deletes the prefixed name only, so a namespace that was given without isolation stays. */
async function finalize({ kube, object }: LoosePassOf<typeof serviceNamespace>): Promise<void> {
  const name = prefixedName(object);
  const namespace = await kube.get(kinds.namespaces, name);
  if (!namespace || !isLive(namespace) || !serves(namespace, object)) return;
  const words = `delete Namespace ${name}, with all the consumer's objects in it`;
  await kube.delete(kinds.namespaces, namespace, { words });
}

export const serviceNamespaceOperator = defineOperator(serviceNamespace, {
  reconcile,
  finalize,
  // Upstream's CRD drops conditions. The consumer's exports report a problem in `NamespacesReady`.
  conclude() {},
});
