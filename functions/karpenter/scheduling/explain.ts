import { fits, formatAmount, maxResources } from '../../../shared/index.ts';
import { BETA_ZONE, LABELLED_ZONE, ZONE } from '../apis/labels.ts';
import { describeTaint } from '../apis/pods.ts';
import { allows, conflictOf, describeRequirement } from '../apis/requirements.ts';
import { coversAll } from '../cloud/shortages.ts';
import type { Cluster } from './cluster.ts';
import type { RemainingLimits } from './limits.ts';
import type { NodeClaimTemplate, Offer } from './nodeclaim-template.ts';
import { ANYWHERE, untolerated, type Placement } from './placement.ts';
import type { PodClass, Rules } from './pod-class.ts';
import { portsClash } from './ports.ts';
import { minValuesOf } from './purchase.ts';
import type { TopologyTerm } from './terms.ts';
import type { Topology } from './topology.ts';

export const keysOf = ({ terms }: Rules): string[] => terms.map(({ group }) => group.key);

/** What rules each pool out, once every preference is dropped. */
export function explain(
  podClass: PodClass,
  cluster: Cluster,
  topology: Topology,
  limits: RemainingLimits,
): string {
  const { templates, snapshot } = cluster;
  const rules = podClass.relaxations.at(-1);
  if (podClass.problem || !rules) return `no node is bought for it: ${podClass.problem}`;
  if (templates.length === 0) return `there is no NodePool for ${snapshot.cloud.name}`;
  const partial = snapshot.quotas?.filter((each) => !coversAll(each)) ?? [];
  return [
    ...templates.map(
      (each) => `NodePool ${each.name} ${refusal(podClass, rules, each, cluster, topology, limits)}`,
    ),
    ...partial.map(({ message }) => `some server types wait for a spent quota: ${message}`),
  ].join('; ');
}

function refusal(
  podClass: PodClass,
  rules: Rules,
  template: NodeClaimTemplate,
  cluster: Cluster,
  topology: Topology,
  limits: RemainingLimits,
): string {
  if (template.closed) return template.closed;
  const { barred } = template.state;
  if (barred && rules.placement.barredFrom?.includes(template.name)) return barred.why;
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
    if (term)
      return `has no node that satisfies the pod's ${term.type} by ${term.group.key}${strayDomain(term, free, cluster, topology)}`;
    return free.every((offer) => topology.repels(podClass, offer))
      ? "has no node that other pods' anti-affinity allows"
      : 'has no node that satisfies all the spread and affinity rules at once';
  }
  if (!limits.covers(template, cheapest)) return limits.refusal(template, cheapest.type.capacity);
  const choices = minValuesOf(template).map(([key, least]) => `${least} values of ${key}`);
  return choices.length > 0
    ? `would be left with fewer than ${choices.join(' or ')} (minValues)`
    : 'cannot attach that many volumes to one server';
}

/** A spread cannot go on while the scheduler counts a domain that has too few pods and that no pool offers. */
function strayDomain(
  term: TopologyTerm,
  offers: readonly Offer[],
  { stateNodes }: Cluster,
  topology: Topology,
): string {
  const { group } = term;
  const offered = new Set(offers.map((offer) => group.domainOf(offer)));
  const domain = term.type === 'spread' && topology.emptiestFor(term).find((each) => !offered.has(each));
  const there = domain && stateNodes.find((each) => group.domainOf(each) === domain && group.countsOn(each));
  if (!there) return '';
  const fixes = [
    there.labels[LABELLED_ZONE] === domain &&
      `set that Node's ${ZONE} and ${BETA_ZONE} to ${there.labels[ZONE]}`,
    there.taints.length > 0 && 'give the constraint nodeTaintsPolicy: Honor',
    `keep the pod out of ${domain} with a node affinity`,
  ];
  return `, because the scheduler also counts ${domain} (Node ${there.name}), where the pool has nothing; ${fixes.filter(Boolean).join(', or ')}`;
}

function mismatch({ alternatives: [wanted] }: Placement, template: NodeClaimTemplate): string {
  if (!wanted) return "has no node that the pod's node affinity and volumes both allow";
  const offers = template.offersFor(ANYWHERE);
  const gained = offers
    .flatMap(({ labels }) => Object.keys(labels))
    .filter((key) => !template.requirements.has(key));
  const wellKnown = new Set([...template.cloud.labels.wellKnown, ...gained]);
  if (offers.length === 0) return 'has no available server type that meets its own requirements';
  const unoffered = [...wanted].find(
    ([key, each]) => wellKnown.has(key) && !offers.some(({ labels }) => allows(each, labels[key])),
  );
  const key = conflictOf(template.requirements, wanted, wellKnown) ?? unoffered?.[0];
  const unmet = [...wanted].filter(([each]) => key === undefined || each === key);
  return `offers no node with ${unmet.map(([each, requirement]) => describeRequirement(each, requirement)).join(' and ') || 'a valid value for its own requirements'}`;
}
