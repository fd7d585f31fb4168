import {
  ensure,
  hasStatus,
  kinds,
  MINUTE,
  SECOND,
  Stop,
  together,
  wait,
  type Secret,
} from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { clusterBindings, type ClusterBinding, type SecretKeyRef } from '../apis/kinds.ts';
import { CONSUMER_RULES, type Pass } from './declaration.ts';
import { AUTHOR, BINDER, BINDING, IDENTITY, KUBECONFIG, PRETTY_NAME } from '../apis/names.ts';

const TOKEN_TYPE = 'kubernetes.io/service-account-token';
const TOKEN_ACCOUNT = 'kubernetes.io/service-account.name';

export interface Issued {
  token: Secret;
  ca: Secret;
}

export interface Consumer {
  namespace: string;
  /** Where the konnector looks for its kubeconfig. */
  kubeconfigRef: SecretKeyRef;
  issued?: Issued;
}

export const kubeconfigRefOf = (binding: ClusterBinding | undefined): SecretKeyRef => ({
  name: binding?.spec?.kubeconfigSecretRef?.name || KUBECONFIG.name,
  key: binding?.spec?.kubeconfigSecretRef?.key || KUBECONFIG.key,
});

/** Fills the consumer's namespace. The request owns none of it, so deleting a request revokes nothing. */
export async function provision(pass: Pass, identity: string, namespace: string): Promise<Consumer> {
  const [binding, issued] = await together([
    ensureBinding(pass, identity, namespace),
    issueToken(pass, namespace),
    grantRights(pass, namespace),
  ]);
  return { namespace, kubeconfigRef: kubeconfigRefOf(binding), issued };
}

async function ensureBinding({ kube, object, settings }: Pass, identity: string, namespace: string) {
  const { author, clusterIdentity } = object.spec;
  const annotations = {
    [IDENTITY]: identity,
    ...(author && { [AUTHOR]: author }),
    [PRETTY_NAME]: clusterIdentity.prettyName || object.metadata.name,
  };
  try {
    return await ensure(kube, clusterBindings, {
      metadata: { name: BINDING, namespace, annotations },
      spec: { providerPrettyName: settings['kube-bind'].prettyName, kubeconfigSecretRef: KUBECONFIG },
    });
  } catch (error) {
    // A namespace that is missing is reported with a reason; a kind that is missing has none.
    if (!hasStatus(error, 404) || error.reason) throw error;
    throw new OutboardError("the cluster does not serve ClusterBindings; install kube-bind's CRDs");
  }
}

async function issueToken(pass: Pass, namespace: string): Promise<Issued | undefined> {
  // In this order: the token controller deletes a token Secret whose account does not exist.
  await ensure(pass.kube, kinds.serviceAccounts, { metadata: { name: BINDER, namespace } });
  const secret = await ensure(pass.kube, kinds.secrets, {
    metadata: { name: BINDER, namespace, annotations: { [TOKEN_ACCOUNT]: BINDER } },
    type: TOKEN_TYPE,
  });
  return issuedIn(pass, secret);
}

/** Undefined until Kubernetes' token controller has filled the Secret in. */
export function issuedIn(pass: Pass, { type, metadata, data }: kinds.SecretObject): Issued | undefined {
  if (type !== TOKEN_TYPE || metadata.annotations?.[TOKEN_ACCOUNT] !== BINDER)
    throw new OutboardError(
      `Secret ${metadata.namespace}/${BINDER} is not a token of ServiceAccount ${BINDER}; delete it`,
    );
  const [token, ca] = [pass.secrets.usable(data?.token), pass.secrets.usable(data?.['ca.crt'])];
  return token && ca && { token, ca };
}

export function waitingForToken(namespace: string): Stop {
  const message = `Waiting for Kubernetes to fill in the token Secret ${namespace}/${BINDER}`;
  return new Stop(wait(2 * SECOND, 'WaitingForToken', message, 5 * MINUTE));
}

/** The order of verbs means nothing, and upstream's backend may be looking after the same role. */
const normalised = (rules: readonly { verbs: string[] }[]) =>
  rules.map((rule) => ({ ...rule, verbs: rule.verbs.toSorted() }));

/** A RoleBinding and never a ClusterRoleBinding, which would show the consumer every Secret in the cluster. */
async function grantRights({ kube }: Pass, namespace: string): Promise<void> {
  const rules = CONSUMER_RULES;
  const role = await ensure(kube, kinds.clusterRoles, { metadata: { name: BINDER }, rules });
  if (!sameJson(normalised(role.rules ?? []), normalised(rules)))
    await kube.patch(kinds.clusterRoles, role, { rules });

  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: BINDER };
  const subjects = [{ kind: 'ServiceAccount', name: BINDER, namespace }];
  const binding = await ensure(kube, kinds.roleBindings, {
    metadata: { name: BINDER, namespace },
    roleRef,
    subjects,
  });
  if (!sameJson(binding.roleRef, roleRef))
    throw new OutboardError(`RoleBinding ${namespace}/${BINDER} binds another role; delete it`);
  if (!sameJson(binding.subjects, subjects)) await kube.patch(kinds.roleBindings, binding, { subjects });
}
