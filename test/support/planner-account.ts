import { readFileSync } from 'node:fs';
import { clusterRoleBindings, serviceAccounts } from '../../shared/kube/kinds.ts';

/** An account that may write anything, so that only the plan itself keeps it from doing so. */
export async function plannerAccount(sandbox, role = 'cluster-admin') {
  const account = { name: `planner-${role}`, namespace: 'kube-system' };
  await sandbox.admin.apply(serviceAccounts, { metadata: account });
  await sandbox.admin.apply(clusterRoleBindings, {
    metadata: { name: account.name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  const requests = () =>
    readFileSync(sandbox.controlPlane.auditLog, 'utf8')
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.includes(`"system:serviceaccount:kube-system:${account.name}"`))
      .map((line) => JSON.parse(line))
      .filter(({ verb }) => verb !== 'get' && verb !== 'list')
      .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
  return {
    kubeconfig: await sandbox.kubeconfigFor(account.name, account.namespace),
    /** By the API server's audit log. */
    dryRuns: () => requests().filter((request) => request.includes('dryRun=All')),
    writes: () => requests().filter((request) => !request.includes('dryRun=All')),
  };
}

/** Which of these secrets the text holds, plain or in base64 at any offset. */
export function leaksIn(text, secrets) {
  const inBase64 = (secret) =>
    [0, 1, 2].map((skip) => {
      const bytes = Buffer.from(secret).subarray(skip);
      return bytes.subarray(0, bytes.length - (bytes.length % 3)).toString('base64');
    });
  return secrets.filter((secret) =>
    [secret, JSON.stringify(secret).slice(1, -1), ...inBase64(secret)].some((form) => text.includes(form)),
  );
}
