import { describeTaint } from '../pods.ts';
import { fits, formatAmount, maxResources } from '../quantity.ts';
import { allows, conflictOf, describeRequirement, WELL_KNOWN } from '../requirements.ts';
import type { Allowance } from './allowance.ts';
import type { Market } from './offers.ts';
import { ANYWHERE, untolerated, type Placement } from './placement.ts';
import { portsClash } from './ports.ts';
import { minValuesOf } from './purchase.ts';
import type { Rules, Shape } from './shapes.ts';
import type { Topology } from './topology.ts';

export const keysOf = ({ terms }: Rules): string[] => terms.map(({ group }) => group.key);

/** What rules each pool out, once every preference is dropped. */
export function explain(
  shape: Shape,
  markets: readonly Market[],
  topology: Topology,
  allowance: Allowance,
): string {
  const rules = shape.relaxations.at(-1);
  if (shape.problem || !rules) return `no node is bought for it: ${shape.problem}`;
  if (markets.length === 0) return 'there is no NodePool for Hetzner';
  return markets
    .map((each) => `NodePool ${each.name} ${refusal(shape, rules, each, topology, allowance)}`)
    .join('; ');
}

function refusal(
  shape: Shape,
  rules: Rules,
  market: Market,
  topology: Topology,
  allowance: Allowance,
): string {
  if (market.state.closed) return market.state.closed;
  const taint = untolerated(rules.placement, market.taints);
  if (taint) return `has the taint ${describeTaint(taint)}, which the pod does not tolerate`;
  const accepted = market.offersFor(rules.placement, keysOf(rules));
  if (accepted.length === 0) return mismatch(rules.placement, market);

  const roomy = accepted.filter(({ room }) => fits(shape.requests, room));
  if (roomy.length === 0) {
    const most = accepted.map(({ room }) => room).reduce(maxResources);
    const short = Object.entries(shape.requests).find(([name, amount]) => amount > (most[name] ?? 0));
    if (!short) return 'has no available server type with room for all that the pod requests at once';
    const [name, amount] = short;
    return `has no available server type with ${formatAmount(name, amount)} ${name} free (the most is ${formatAmount(name, most[name] ?? 0)})`;
  }
  const free = roomy.filter(({ ports }) => !portsClash(shape.ports, ports));
  if (free.length === 0) return 'runs a DaemonSet on a host port that the pod needs';

  const [cheapest] = free.filter((offer) => topology.allows(shape, rules, offer));
  if (!cheapest) {
    const term = rules.terms.find((each) => !free.some((offer) => topology.holds(each, offer)));
    if (term) return `has no node that satisfies the pod's ${term.type} by ${term.group.key}`;
    return free.every((offer) => topology.repels(shape, offer))
      ? "has no node that other pods' anti-affinity allows"
      : 'has no node that satisfies all the spread and affinity rules at once';
  }
  if (!allowance.covers(market, cheapest.type.capacity, cheapest.price))
    return allowance.refusal(market, cheapest.type.capacity);
  const choices = minValuesOf(market).map(([key, least]) => `${least} values of ${key}`);
  return choices.length > 0
    ? `would be left with fewer than ${choices.join(' or ')} (minValues)`
    : 'cannot attach that many volumes to one server';
}

function mismatch({ alternatives: [wanted] }: Placement, market: Market): string {
  if (!wanted) return "has no node that the pod's node affinity and volumes both allow";
  const offers = market.offersFor(ANYWHERE);
  if (offers.length === 0) return 'has no available server type that meets its own requirements';
  const unoffered = [...wanted].find(
    ([key, each]) => WELL_KNOWN.has(key) && !offers.some(({ labels }) => allows(each, labels[key])),
  );
  const key = conflictOf(market.requirements, wanted, WELL_KNOWN) ?? unoffered?.[0];
  const unmet = [...wanted].filter(([each]) => key === undefined || each === key);
  return `offers no node with ${unmet.map(([each, requirement]) => describeRequirement(each, requirement)).join(' and ') || 'a valid value for its own requirements'}`;
}
