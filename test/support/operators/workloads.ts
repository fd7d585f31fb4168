import { zoneLabels } from '../../../functions/hetzner/provider/instance-types.ts';
import { requestsOf } from '../../../functions/karpenter/apis/pods.ts';
import { sumResources } from '../../../shared/kube/quantity.ts';
import { seededRandom } from '../random.ts';
import { apart, HOSTNAME, is, near, onNodes, podOf, spread, TYPE, ZONE, ZONES } from './planning.ts';

const ARCH = 'kubernetes.io/arch';
const CPU = ['100m', '250m', '500m', '1000m', '1500m'];
const MEMORY = ['100Mi', '256Mi', '512Mi', '1024Mi', '2048Mi', '4096Mi'];

/** The rules that a Deployment called `app` may have. `earlier` is another Deployment. */
const RULES = {
  'zone spread': ({ app }) => spread(ZONE, app),
  'host spread': ({ app, random }) => spread(HOSTNAME, app, { maxSkew: random.between(1, 3) }),
  'one per host': ({ app }) => apart(HOSTNAME, app),
  'one zone': ({ app }) => near(ZONE, app),
  'in a zone': ({ random }) => ({ nodeSelector: { [ZONE]: random.pick(ZONES) } }),
  'not in a zone': ({ random }) => onNodes(is(ZONE, 'NotIn', random.pick(ZONES))),
  amd64: () => ({ nodeSelector: { 'kubernetes.io/arch': 'amd64' } }),
  arm64: () => ({ nodeSelector: { 'kubernetes.io/arch': 'arm64' } }),
  'host port': ({ random }) => ({ ports: [{ containerPort: 80, hostPort: random.pick([8080, 8081]) }] }),
  'away from another': ({ earlier }) => apart(HOSTNAME, earlier),
  'beside another': ({ earlier }) => near(ZONE, earlier),
};

/** Deployments of random size, as `{ app, replicas, ...pod }`. A share of them have one of the rules. */
export function deploymentsFor(seed, { count, mostReplicas, ruled, rules = Object.keys(RULES) }) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, (_, index) => {
    const [app, earlier] = [`app-${index}`, `app-${random.between(0, Math.max(0, index - 1))}`];
    const rule = random.chance(ruled) ? RULES[random.pick(rules)]({ app, earlier, random }) : {};
    return {
      app,
      replicas: random.between(1, mostReplicas),
      cpu: random.pick(CPU),
      memory: random.pick(MEMORY),
      ...rule,
    };
  });
}

export const podsIn = (deployments) =>
  deployments.flatMap(({ replicas, ...pod }) => Array.from({ length: replicas }, () => podOf(pod)));

/** The workload of Karpenter's scheduling benchmark: equal fifths, with labels and selectors drawn from seven values. */
export function fifths(count) {
  const random = seededRandom('fifths');
  const some = () => random.pick(['a', 'b', 'c', 'd', 'e', 'f', 'g']);
  const together = (app) => ({ app, ...near(ZONE, app) });
  const kinds = [
    () => ({ app: some() }),
    () => ({ app: some(), ...spread(ZONE, some()) }),
    () => ({ app: some(), ...spread(HOSTNAME, some()) }),
    () => together(`together-${some()}`),
    () => ({ app: 'alone', ...apart(HOSTNAME, 'alone') }),
  ];
  return Array.from({ length: count }, (_, index) =>
    podOf({ cpu: random.pick(CPU), memory: random.pick(MEMORY), ...kinds[index % 5]() }),
  );
}

/** Its catalogue: type n has n cores, 2n GiB and 10n pods, in three zones. */
export const ladderOfTypes = (count) =>
  Array.from({ length: count }, (_, index) => {
    const size = index + 1;
    const capacity = { cpu: size * 1000, memory: size * 2 ** 31, pods: size * 10 };
    return {
      name: `type-${size}`,
      labels: { [TYPE]: `type-${size}`, 'kubernetes.io/arch': 'amd64', 'kubernetes.io/os': 'linux' },
      capacity,
      allocatable: { ...capacity, cpu: capacity.cpu - 100, memory: capacity.memory - 10 * 2 ** 20 },
      offerings: ZONES.map((zone) => ({
        zone,
        labels: zoneLabels(zone),
        price: size * 0.003,
        available: true,
      })),
    };
  });

/**
 * No plan can cost less than this: the cheapest mix of servers, fractions allowed, whose allocatable CPU and memory
 * cover the summed requests. With `ruled`, the servers of each architecture must also cover the pods that insist on it,
 * and there must be as many servers as any one host port, anti-affinity or spread by host calls for.
 * It ignores zones and affinity, and that neither a pod nor a server can be split.
 */
export function lowerBound(pods, types, { ruled = true } = {}) {
  const covering = (arch) => {
    const own = pods.filter(({ spec }) => !arch || spec.nodeSelector?.[ARCH] === arch);
    const asked = sumResources(own.map(({ spec }) => requestsOf(spec)));
    return ['cpu', 'memory']
      .filter((name) => asked[name])
      .map(
        (name) => (type) => (!arch || type.labels[ARCH] === arch ? type.allocatable[name] / asked[name] : 0),
      );
  };
  const nodes = fewestNodesFor(pods);
  const needs = [
    ...covering(),
    ...(ruled ? [...covering('amd64'), ...covering('arm64'), () => 1 / nodes] : []),
  ];
  const priceOf = ({ offerings }) => Math.min(...offerings.map(({ price }) => price));
  return maximize(types.map((type) => [...needs.map((covered) => covered(type)), priceOf(type)]));
}

function fewestNodesFor(pods) {
  const needed = new Map();
  const add = (key, share) => needed.set(key, (needed.get(key) ?? 0) + share);
  for (const { metadata, spec } of pods) {
    const { app } = metadata.labels;
    const [port, spreading] = [spec.containers[0].ports?.[0], spec.topologySpreadConstraints?.[0]];
    const [avoiding] = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    if (port) add(port.hostPort, 1);
    if (spreading?.topologyKey === HOSTNAME) add(app, 1 / spreading.maxSkew);
    if (avoiding?.labelSelector.matchLabels.app === app) add(app, 1);
  }
  return Math.max(1, ...needed.values());
}

/** The dual of that programme, by the simplex method: the largest sum of y ≥ 0 with `row · y` at most each row's last entry. */
function maximize(constraints) {
  const rows = constraints.map((row, index) => [
    ...row.slice(0, -1),
    ...constraints.map((_, each) => Number(each === index)),
    row.at(-1),
  ]);
  const goal = rows[0].map((_, column) => (column < constraints[0].length - 1 ? -1 : 0));
  for (;;) {
    const column = goal.findIndex((gain) => gain < -1e-12);
    if (column < 0) return goal.at(-1);
    const slack = (row) => row.at(-1) / row[column];
    const pivot = rows.filter((row) => row[column] > 1e-12).reduce((a, b) => (slack(b) < slack(a) ? b : a));
    for (const row of [...rows, goal].filter((each) => each !== pivot)) {
      const factor = row[column] / pivot[column];
      pivot.forEach((entry, index) => (row[index] -= factor * entry));
    }
  }
}
