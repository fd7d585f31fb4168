import { kinds, sameKind, type KubeObject, type OwnerReference } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import type { Pass } from './declaration.ts';
import { ownerLabels, UID_LABEL } from './names.ts';

const DEFAULTS = {
  DISABLED: false,
  LOGLEVEL: 'info',
  SSL_VERIFY: true,
  POLL: 45,
  DELTA: 30,
  THRESHOLD: 50,
  MAX_HOSTS_PER_CYCLE: 10,
  K8S_API_CHECK_INTERVAL: 15,
  CHECK_HEARTBEAT: false,
  HEARTBEAT_TIMEOUT: 120,
  HEARTBEAT_CLIFF_THRESHOLD: 50,
  HEARTBEAT_CLIFF_MAX_CYCLES: 3,
  CHECK_KDUMP: false,
  KDUMP_TIMEOUT: 30,
  FENCING_TIMEOUT: 30,
  WATCHDOG_TIMEOUT: 60,
  WORKERS: 4,
  SMART_EVACUATION: false,
  ORCHESTRATED_RESTART: false,
  DELAY: 0,
  EVACUATION_MAX_THREADS: 32,
  EVACUATION_RETRIES: 5,
  EVACUATION_STAGGER: 0,
  EVACUATION_TIMEOUT: 300,
  EVACUABLE_TAG: 'evacuable',
  TAGGED_IMAGES: true,
  TAGGED_FLAVORS: true,
  TAGGED_AGGREGATES: true,
  SKIP_SERVERS_WITH_NAME: '',
  RESERVED_HOSTS: false,
  FORCE_RESERVED_HOST_EVACUATION: false,
  FORCE_ENABLE: false,
  LEAVE_DISABLED: false,
  HASH_INTERVAL: 60,
};

export const DEFAULT_CONFIG = [
  'config:\n',
  ...Object.entries(DEFAULTS).map(([name, value]) => `  ${name}: "${value}"\n`),
].join('');

const plain = ({ apiVersion, kind, name, uid }: OwnerReference): OwnerReference => ({
  apiVersion,
  kind,
  name,
  uid,
});

/**
 * Every InstanceHa that uses a generated config is an owner, and none is its controller, so it is deleted with the
 * last one.
 */
function ownersWith(user: KubeObject, owners: readonly OwnerReference[]): OwnerReference[] {
  const shared = owners.map((owner) => (sameKind(owner, user) ? plain(owner) : owner));
  const listed = owners.some(({ uid }) => uid === user.metadata.uid);
  return listed ? shared : [...shared, plain({ ...user, ...user.metadata })];
}

/** Its content is never written again. Undefined if it was created and deleted during the pass. */
export async function createAgentConfig(pass: Pass) {
  const { kube, object } = pass;
  const [name, { namespace }] = [object.spec.instanceHaConfigMap, object.metadata];
  const created = await kube.create(kinds.configMaps, {
    metadata: { name, namespace, labels: ownerLabels(object), ownerReferences: ownersWith(object, []) },
    data: { 'config.yaml': DEFAULT_CONFIG },
  });
  if (created) return created;
  const winner = await kube.get(kinds.configMaps, name, namespace);
  await shareAgentConfig(pass, winner);
  return winner;
}

/** Joins the owners of a generated config. One that a user made stays theirs. */
export async function shareAgentConfig(
  { kube, object }: Pass,
  config: KubeObject | undefined,
): Promise<void> {
  const owners = config?.metadata.ownerReferences ?? [];
  // After a restore it has no owner at all.
  const generated =
    config?.metadata.labels?.[UID_LABEL] &&
    (owners.length === 0 || owners.some((owner) => sameKind(owner, object)));
  const ownerReferences = ownersWith(object, owners);
  if (!generated || sameJson(owners, ownerReferences)) return;
  const { name, namespace } = config.metadata;
  const words = `share ConfigMap ${namespace}/${name} with every InstanceHa that uses it`;
  await kube.patch(kinds.configMaps, config, { metadata: { ownerReferences } }, { words });
}
