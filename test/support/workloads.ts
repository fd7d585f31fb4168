import { zoneLabels } from '../../functions/hetzner/instance-types.ts';
import { requestsOf } from '../../functions/hetzner/pods.ts';
import { sumResources } from '../../functions/hetzner/quantity.ts';
import { apart, HOSTNAME, is, near, onNodes, podOf, spread, TYPE, ZONE, ZONES } from './planning.ts';
import { seededRandom } from './random.ts';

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
  const some = () => random.pick([...'abcdefg']);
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
      architecture: 'x86',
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
 * No plan can cost less than this: the cheapest mix of servers, fractions allowed, whose summed allocatable CPU and
 * memory cover the summed requests. It ignores every scheduling rule, and that a pod cannot be split.
 * With two constraints, the optimum of this linear programme mixes at most two types.
 */
export function lowerBound(pods, types) {
  const { cpu, memory } = sumResources(pods.map(({ spec }) => requestsOf(spec)));
  const options = types.map(({ allocatable, offerings }) => ({
    x: allocatable.cpu / cpu,
    y: allocatable.memory / memory,
    price: Math.min(...offerings.map(({ price }) => price)),
  }));
  const prices = options.flatMap((a) => [
    a.price / Math.min(a.x, a.y),
    ...options.flatMap((b) => {
      const determinant = a.x * b.y - a.y * b.x;
      const [ofA, ofB] = [(b.y - b.x) / determinant, (a.x - a.y) / determinant];
      return determinant !== 0 && ofA >= 0 && ofB >= 0 ? [ofA * a.price + ofB * b.price] : [];
    }),
  ]);
  return Math.min(...prices);
}
