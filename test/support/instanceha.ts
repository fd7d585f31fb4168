import { ROTATE } from '../../functions/instanceha/instanceha/hmac.ts';
import { instanceHaOperator } from '../../functions/instanceha/instanceha/reconciler.ts';
import { configMaps, deployments, secrets } from '../../shared/kube/kinds.ts';
import { textOf } from './world.ts';

export const { kind } = instanceHaOperator.declaration;

/** By name: the kind and the entries of what every InstanceHa needs. */
export const inputsFor = (namespace) => ({
  'openstack-config': [configMaps, { 'clouds.yaml': 'clouds: {}' }],
  'openstack-config-secret': [secrets, { 'secure.yaml': `password: secure-${namespace}-marker` }],
  'fencing-secret': [secrets, { 'fencing.yaml': `passwd: fencing-${namespace}-marker` }],
  'instanceha-agent': [configMaps, { 'instanceha.py': 'print("agent")\r\n\té {{ .x }}' }],
});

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
