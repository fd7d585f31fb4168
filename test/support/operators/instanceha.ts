import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { ROTATE } from '../../../functions/instanceha/instanceha/hmac.ts';
import { instanceHaOperator } from '../../../functions/instanceha/instanceha/reconciler.ts';
import { configMaps, deployments, secrets } from '../../../shared/kube/kinds.ts';
import { textOf } from '../world.ts';

export const { kind } = instanceHaOperator.declaration;

/** By name: the kind and the entries of what every InstanceHa needs. */
export const inputsFor = (namespace) => ({
  'openstack-config': [configMaps, { 'clouds.yaml': 'clouds: {}' }],
  'openstack-config-secret': [secrets, { 'secure.yaml': `password: secure-${namespace}-marker` }],
  'fencing-secret': [secrets, { 'fencing.yaml': `passwd: fencing-${namespace}-marker` }],
  'instanceha-agent': [configMaps, { 'instanceha.py': 'print("agent")\r\n\té {{ .x }}' }],
});

/** The spec that `goTemplate` belongs to, and the further Secrets that it needs. */
export const FULL_SPEC = {
  containerImage: 'example.com/agent:1',
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  auth: { applicationCredentialSecret: 'credential' },
  caBundleSecretName: 'ca',
};
export const OPTIONAL_SECRETS = {
  credential: { AC_ID: 'id', AC_SECRET: 'secret' },
  ca: { 'tls-ca-bundle.pem': 'bundle' },
  'cert-instanceha-metrics': { 'tls.crt': 'certificate', 'tls.key': 'key' },
};

export const goTemplate = () =>
  parse(readFileSync(new URL('instanceha-template.yaml', import.meta.url), 'utf8'));

/** What the Go operator sends since its commit 0466240. */
export function hardenedTemplate() {
  const template = goTemplate();
  const [agent] = template.spec.containers;
  const restricted = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  const { runAsUser, runAsGroup, ...rest } = agent.securityContext;
  const name = 'kube-api-access';
  const namespace = { path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } };
  const sources = [
    { serviceAccountToken: { path: 'token', expirationSeconds: 3600 } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    { downwardAPI: { items: [namespace] } },
  ];
  Object.assign(template.spec, { automountServiceAccountToken: false, securityContext: restricted });
  template.spec.volumes.push({ name, projected: { defaultMode: 0o444, sources } });
  agent.securityContext = { ...rest, ...restricted };
  agent.volumeMounts.push({
    name,
    mountPath: '/var/run/secrets/kubernetes.io/serviceaccount',
    readOnly: true,
  });
  return template;
}

/** Short ways to act on one InstanceHa and what is around it. */
export function instanceHaIn(admin, namespace, name = 'ha') {
  const metadata = { name, namespace };
  const get = (of, objectName) => admin.get(of, objectName, namespace);
  const put = (of, objectName, entries, extra = {}) =>
    admin.apply(of, {
      metadata: { name: objectName, namespace, ...extra },
      [of === secrets ? 'stringData' : 'data']: entries,
    });
  const template = async () => (await get(deployments, name))?.spec.template;
  return {
    metadata,
    namespace,
    get,
    put,
    template,
    async supply(...except) {
      for (const [input, [of, entries]] of Object.entries(inputsFor(namespace)))
        if (!except.includes(input)) await put(of, input, entries);
    },
    async supplyOptional() {
      for (const [input, entries] of Object.entries(OPTIONAL_SECRETS)) await put(secrets, input, entries);
    },
    create: (spec = {}) => admin.create(kind, { metadata, spec }),
    read: () => get(kind, name),
    edit: (spec) => admin.patch(kind, { metadata }, { spec }),
    change: (of, objectName, patch) => admin.patch(of, { metadata: { name: objectName, namespace } }, patch),
    remove: (of = kind, objectName = name) => admin.delete(of, { metadata: { name: objectName, namespace } }),
    askForRotation: (value = 'now') =>
      admin.patch(kind, { metadata }, { metadata: { annotations: { [ROTATE]: value } } }),
    keys: async () => textOf(await get(secrets, `${name}-heartbeat-hmac`)),
    env: async () =>
      Object.fromEntries((await template()).spec.containers[0].env.map((each) => [each.name, each.value])),
    /** As `False/Error/Warning: message`. */
    async condition(type) {
      const found = (await get(kind, name)).status?.conditions?.find((each) => each.type === type);
      return (
        found && `${[found.status, found.reason, found.severity].filter(Boolean).join('/')}: ${found.message}`
      );
    },
  };
}
