import { fits, formatAmount, maxResources } from '../../../shared/index.ts';
import { describeTaint } from '../apis/pods.ts';
import { allows, conflictOf, describeRequirement } from '../apis/requirements.ts';
import { coversAll } from '../cloud/shortages.ts';
import type { Cluster } from './cluster.ts';
import type { RemainingLimits } from './limits.ts';
import type { NodeClaimTemplate } from './nodeclaim-template.ts';
import { ANYWHERE, untolerated, type Placement } from './placement.ts';
import type { PodClass, Rules } from './pod-class.ts';
import { portsClash } from './ports.ts';
import { minValuesOf } from './purchase.ts';
import type { Topology } from './topology.ts';

export const keysOf = ({ terms }: Rules): string[] => terms.map(({ group }) => group.key);

/** What rules each pool out, once every preference is dropped. */
export function explain(
  podClass: PodClass,
  { templates, snapshot }: Cluster,
  topology: Topology,
  limits: RemainingLimits,
): string {
  const rules = podClass.relaxations.at(-1);
  if (podClass.problem || !rules) return `no node is bought for it: ${podClass.problem}`;
  if (templates.length === 0) return `there is no NodePool for ${snapshot.cloud.name}`;
  const partial = snapshot.quotas?.filter((each) => !coversAll(each)) ?? [];
  return [
    ...templates.map((each) => `NodePool ${each.name} ${refusal(podClass, rules, each, topology, limits)}`),
    ...partial.map(({ message }) => `some server types wait for a spent quota: ${message}`),
  ].join('; ');
}

function refusal(
  podClass: PodClass,
  rules: Rules,
  template: NodeClaimTemplate,
  topology: Topology,
  limits: RemainingLimits,
): string {
  if (template.state.closed) return template.state.closed;
  const taint = untolerated(rules.placement, template.taints);
  if (taint) return `has the taint ${describeTaint(taint)}, which the pod does not tolerate`;
  const accepted = template.offersFor(rules.placement, keysOf(rules));
  if (accepted.length === 0) return mismatch(rules.placement, template);

  const roomy = accepted.filter(({ room }) => fits(podClass.requests, room));
  if (roomy.length === 0) {
    const most = accepted.map(({ room }) => room).reduce(maxResources);
    const short = Object.entries(podClass.requests).find(([name, amount]) => amount > (most[name] ?? 0));
    if (!short) return 'has no available server type with room for all that the pod requests at once';
    const [name, amount] = short;
    return `has no available server type with ${formatAmount(name, amount)} ${name} free (the most is ${formatAmount(name, most[name] ?? 0)})`;
  }
  const free = roomy.filter(({ ports }) => !portsClash(podClass.ports, ports));
  if (free.length === 0) return 'runs a DaemonSet on a host port that the pod needs';

  const [cheapest] = free.filter((offer) => topology.allows(podClass, rules, offer));
  if (!cheapest) {
    const term = rules.terms.find((each) => !free.some((offer) => topology.holds(each, offer)));
    if (term) return `has no node that satisfies the pod's ${term.type} by ${term.group.key}`;
    return free.every((offer) => topology.repels(podClass, offer))
      ? "has no node that other pods' anti-affinity allows"
      : 'has no node that satisfies all the spread and affinity rules at once';
  }
  if (!limits.covers(template, cheapest.type.capacity, cheapest.price))
    return limits.refusal(template, cheapest.type.capacity);
  const choices = minValuesOf(template).map(([key, least]) => `${least} values of ${key}`);
  return choices.length > 0
    ? `would be left with fewer than ${choices.join(' or ')} (minValues)`
    : 'cannot attach that many volumes to one server';
}

function mismatch({ alternatives: [wanted] }: Placement, template: NodeClaimTemplate): string {
  if (!wanted) return "has no node that the pod's node affinity and volumes both allow";
  const { wellKnown } = template.cloud.labels;
  const offers = template.offersFor(ANYWHERE);
  if (offers.length === 0) return 'has no available server type that meets its own requirements';
  const unoffered = [...wanted].find(
    ([key, each]) => wellKnown.has(key) && !offers.some(({ labels }) => allows(each, labels[key])),
  );
  const key = conflictOf(template.requirements, wanted, wellKnown) ?? unoffered?.[0];
  const unmet = [...wanted].filter(([each]) => key === undefined || each === key);
  return `offers no node with ${unmet.map(([each, requirement]) => describeRequirement(each, requirement)).join(' and ') || 'a valid value for its own requirements'}`;
}
