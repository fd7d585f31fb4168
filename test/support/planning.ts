import { claimFor } from '../../functions/hetzner/autoscaler/orders.ts';
import { podsToPlace } from '../../functions/hetzner/autoscaler/provision.ts';
import { instanceTypesOf, zoneLabels } from '../../functions/hetzner/instance-types.ts';
import { spec as poolSpec } from '../../functions/hetzner/node-pool/schema.ts';
import { Cluster } from '../../functions/hetzner/planner/cluster.ts';
import { plan } from '../../functions/hetzner/planner/plan.ts';
import { formatResources } from '../../functions/hetzner/quantity.ts';
import { serverTypes } from '../../sandbox/hetzner/catalogue.ts';
import { classReference } from '../../sandbox/hetzner/fixture.ts';
import { timestamp } from '../../shared/duration.ts';

// Builders of snapshots for the planner.

export const NOW = Date.parse('2026-03-04T12:00:00Z');
export const ZONE = 'topology.kubernetes.io/zone';
export const HOSTNAME = 'kubernetes.io/hostname';
export const TYPE = 'node.kubernetes.io/instance-type';
export const ZONES = ['nbg1', 'fsn1', 'hel1'];

const EARLIER = timestamp(NOW - 3_600_000);

/** The stand-in's catalogue in three locations. */
export const catalogue = (supply = {}) =>
  instanceTypesOf(serverTypes(), {
    nowMs: NOW,
    reserve: { cpu: 100, memory: 100 * 2 ** 20 },
    locations: ZONES,
    ...supply,
  });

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
  const providerID = `hcloud://${++made}`;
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
