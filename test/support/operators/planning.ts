import { instanceTypesOf, zoneLabels } from '../../../functions/hetzner/provider/instance-types.ts';
import { CPU_TYPE, HETZNER, SERVER_FAMILY } from '../../../functions/hetzner/provider/profile.ts';
import { spec as poolSpec } from '../../../functions/karpenter/apis/nodepool.ts';
import { claimFor } from '../../../functions/karpenter/autoscaler/orders.ts';
import { podsToPlace } from '../../../functions/karpenter/autoscaler/provision.ts';
import { withObservations } from '../../../functions/karpenter/cloud/observations.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { plan } from '../../../functions/karpenter/scheduling/plan.ts';
import { serverTypes } from '../../../sandbox/stand-ins/hetzner/catalogue.ts';
import { formatResources } from '../../../shared/kube/quantity.ts';
import { groupOf } from '../../../shared/kube/types.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { NIMBUS, TIER } from './fake-cloud.ts';

// Builders of snapshots for the planner.

export const NOW = Date.parse('2026-03-04T12:00:00Z');
export const ZONE = 'topology.kubernetes.io/zone';
export const HOSTNAME = 'kubernetes.io/hostname';
export const TYPE = 'node.kubernetes.io/instance-type';
export const ZONES = ['nbg1', 'fsn1', 'hel1'];

const EARLIER = timestamp(NOW - 3_600_000);

/** The vitest project `fake-cloud` runs Karpenter's unit tests again, on a cloud that is not Hetzner. */
const onFake = process.env.OUTBOARD_TEST_CLOUD === 'fake';
export const CLOUD = onFake ? NIMBUS : HETZNER;
export const CURRENCY = onFake ? 'USD' : 'EUR';
export const SYMBOL = onFake ? '$' : '€';
export const [VOLUME_DRIVER] = Object.keys(CLOUD.volumeLimits);
export const VOLUME_ZONE = onFake ? 'disk.nimbus.example.com/site' : 'csi.hetzner.cloud/location';
const [CLASS_KIND] = CLOUD.supportedNodeClasses;
const classReference = (name) => ({ group: groupOf(CLASS_KIND), kind: CLASS_KIND.kind, name });

function relabelled(type) {
  const { [CPU_TYPE]: tier, [SERVER_FAMILY]: _, ...labels } = type.labels;
  return { ...type, labels: { ...labels, [TIER]: tier } };
}

/** The stand-in Hetzner's sizes and prices in three zones, with this cloud's labels. */
export function catalogue(supply = {}) {
  const types = instanceTypesOf(serverTypes(), {
    nowMs: NOW,
    reserve: { cpu: 100, memory: 100 * 2 ** 20 },
    locations: ZONES,
    ...supply,
  });
  return withObservations(onFake ? types.map(relabelled) : types, { nowMs: NOW, ...supply });
}

export const TYPES = catalogue();

let made = 0;
export function metadataOf(name, rest = {}) {
  const uid = `uid-${String(++made).padStart(7, '0')}`;
  return { name: name ?? `pod-${made}`, uid, resourceVersion: '1', creationTimestamp: EARLIER, ...rest };
}

/** `template` goes into `spec.template.spec`, and the rest into `spec`. */
export const poolManifest = (name, className, { labels, template, ...rest } = {}) => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name },
  spec: {
    template: {
      metadata: { labels },
      spec: { nodeClassRef: classReference(className), requirements: [], ...template },
    },
    ...rest,
  },
});

export function poolOf(name = 'main', { types = TYPES, ...rest } = {}) {
  const manifest = poolManifest(name, 'default', rest);
  return { pool: { ...manifest, metadata: metadataOf(name), spec: poolSpec.parse(manifest.spec) }, types };
}

export const is = (key, operator, ...values) => ({ key, operator, values });

export const podSpecOf = ({ cpu = '100m', memory = '100Mi', ports, ...spec } = {}) => ({
  containers: [{ name: 'main', image: 'example.com/app', ports, resources: { requests: { cpu, memory } } }],
  ...spec,
});

/** Pending, unless it is given a `nodeName`. */
export function podOf({ name, app = 'app', metadata, status, ...spec } = {}) {
  const scheduled = spec.nodeName ? { status: 'True' } : { status: 'False', reason: 'Unschedulable' };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: metadataOf(name, { namespace: 'default', labels: { app }, ...metadata }),
    spec: podSpecOf(spec),
    status: { conditions: [{ type: 'PodScheduled', lastTransitionTime: EARLIER, ...scheduled }], ...status },
  };
}

export const podsOf = (count, options) => Array.from({ length: count }, () => podOf(options));

export const termFor = (topologyKey, app) => ({ topologyKey, labelSelector: { matchLabels: { app } } });

export const spread = (key, app, rest = {}) => ({
  topologySpreadConstraints: [
    { ...termFor(key, app), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...rest },
  ],
});

const required = (rules) => ({ requiredDuringSchedulingIgnoredDuringExecution: rules });
export const near = (key, app, rest) => ({
  affinity: { podAffinity: required([{ ...termFor(key, app), ...rest }]) },
});
export const apart = (key, app, rest) => ({
  affinity: { podAntiAffinity: required([{ ...termFor(key, app), ...rest }]) },
});
export const onNodes = (...terms) => ({
  affinity: {
    nodeAffinity: required({ nodeSelectorTerms: terms.map((each) => ({ matchExpressions: [each] })) }),
  },
});

export const holds = (type, reason = type, lastTransitionTime = EARLIER) => ({
  type,
  status: 'True',
  reason,
  message: '',
  lastTransitionTime,
});

/** An initialized claim and its Node. */
export function machineOf(
  name,
  typeName,
  { pool = 'main', zone = 'nbg1', conditions = [], annotations, spec, ready = 'True' } = {},
) {
  const type = TYPES.find((each) => each.name === typeName);
  const providerID = CLOUD.providerIdPrefix + ++made;
  const labels = { ...type.labels, ...zoneLabels(zone), 'karpenter.sh/nodepool': pool };
  const sizes = { capacity: formatResources(type.capacity), allocatable: formatResources(type.allocatable) };
  const lifecycle = ['Launched', 'Registered', 'Initialized'].map((each) => holds(each));
  return {
    claim: {
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata: metadataOf(name, { labels, annotations }),
      spec: { nodeClassRef: classReference('default'), requirements: [], ...spec },
      status: { ...sizes, providerID, nodeName: name, conditions: [...lifecycle, ...conditions] },
    },
    node: {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: metadataOf(name, { labels: { ...labels, [HOSTNAME]: name } }),
      spec: { providerID },
      status: { ...sizes, conditions: [{ type: 'Ready', status: ready }] },
    },
  };
}

export const snapshotOf = ({ machines = [], claims = [], nodes = [], ...rest } = {}) => ({
  nowMs: NOW,
  cloud: CLOUD,
  currency: CURRENCY,
  pools: [poolOf()],
  pods: [],
  claims: [...claims, ...machines.map(({ claim }) => claim)],
  nodes: [...nodes, ...machines.map(({ node }) => node)],
  ...rest,
});

/** The plan of a provisioning pass. */
export function planFor(parts) {
  const cluster = new Cluster(snapshotOf(parts));
  return plan(cluster, { pods: podsToPlace(cluster) });
}

/** The claims that a plan would create, before their launch. */
export const claimsOf = ({ purchases }) => purchases.map((each, index) => claimFor(each, `bought-${index}`));

export const priceOf = ({ purchases }) => purchases.reduce((sum, { offer }) => sum + offer.price, 0);
