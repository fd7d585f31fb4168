import { clusterRoleBindings, clusterRoles, serviceAccounts } from '../../shared/kube/kinds.ts';
import { Service } from '../support/service.ts';

const PLAIN_VERBS = ['create', 'delete', 'patch', 'update'];

const rulesFor = (mayEscalate) => [
  { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
  {
    apiGroups: ['', 'apps', 'rbac.authorization.k8s.io', 'coordination.k8s.io'],
    resources: ['*'],
    verbs: mayEscalate ? ['*'] : PLAIN_VERBS,
  },
  // No writes to control planes, or it would replace the status that the fixture gives ours.
  {
    apiGroups: ['coder.com'],
    resources: ['coderprovisioners', 'coderprovisioners/status', 'coderprovisioners/finalizers'],
    verbs: ['*'],
  },
];

/**
 * Starts the Go operator. It serves its probes on port 8081 of every interface, and has no flag to change that.
 * With `escalate` and `bind` it is faster, since the API server then skips a check of each Role and RoleBinding.
 */
export async function startPeer(sandbox, path, { mayEscalate = true } = {}) {
  const account = { name: 'peer', namespace: 'kube-system' };
  const { admin } = sandbox;
  await admin.apply(serviceAccounts, { metadata: account });
  await admin.apply(clusterRoles, { metadata: { name: 'peer' }, rules: rulesFor(mayEscalate) });
  await admin.apply(clusterRoleBindings, {
    metadata: { name: 'peer' },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'peer' },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  const env = { KUBECONFIG: await sandbox.kubeconfigFor(account.name, account.namespace) };
  const peer = new Service(path, ['--app=controller'], { env });
  sandbox.onStop(() => peer.stop());
  await peer.until('the Go operator has started', () =>
    /Starting workers.*coderprovisioner/.test(peer.output),
  );
  return peer;
}
