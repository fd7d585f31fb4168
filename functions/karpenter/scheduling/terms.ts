import type { V1LabelSelector, V1PodAffinityTerm, V1TopologySpreadConstraint } from '@kubernetes/client-node';
import { matcherOf, type KubeObject } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import { HOSTNAME, isZoneLabel, LABELLED_ZONE } from '../apis/labels.ts';
import type { Pod } from '../apis/pods.ts';
import {
  accepts,
  readsZoneLabel,
  requiredAlternativesOf,
  requiredTermsOf,
  SOFT_TAINTS,
  type NodeInfo,
} from './placement.ts';

/** Some pods, counted by the value of one node label. Pods with equal rules share one. */
export interface TopologyGroup {
  key: string;
  domainOf(place: NodeInfo): string | undefined;
  includes(pod: Pod): boolean;
  /** Whether pods on this node count. */
  countsOn(place: NodeInfo): boolean;
}

/** A rule that depends on where other pods are. */
export interface TopologyTerm {
  type: 'spread' | 'affinity' | 'anti-affinity';
  group: TopologyGroup;
  /** Whether the pod belongs to the group itself. */
  self: boolean;
  /** Unset if the rule is required. */
  weight?: number;
  maxSkew: number;
  minDomains: number;
}

type Selection = Pick<V1PodAffinityTerm, 'labelSelector' | 'namespaces' | 'namespaceSelector'>;

const NO_SKEW = { maxSkew: 0, minDomains: 0 };

/** Reads the terms of pods. */
export class Terms {
  readonly #schema: LabelSchema;
  readonly #groups = new Map<string, TopologyGroup>();
  readonly #namespaces: Map<string | undefined, KubeObject>;

  constructor(schema: LabelSchema, namespaces: readonly KubeObject[] = []) {
    this.#schema = schema;
    this.#namespaces = new Map(namespaces.map((each) => [each.metadata.name, each]));
  }

  of(pod: Pod): TopologyTerm[] {
    const { podAffinity, podAntiAffinity } = pod.spec?.affinity ?? {};
    const together = podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    const preferred = (type: TopologyTerm['type'], rules: typeof podAffinity) =>
      (rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
        ...this.#affinity(pod, type, podAffinityTerm),
        weight,
      }));
    return [
      // The scheduler counts only pods that match every required term.
      ...together.map((term) => this.#affinity(pod, 'affinity', term, together)),
      ...this.repelling(pod),
      ...preferred('affinity', podAffinity),
      ...preferred('anti-affinity', podAntiAffinity),
      ...(pod.spec?.topologySpreadConstraints ?? []).map((each) => this.#spread(pod, each)),
    ];
  }

  /** Its required anti-affinity, which binds later pods too. */
  repelling(pod: Pod): TopologyTerm[] {
    const terms = pod.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    return terms?.map((term) => this.#affinity(pod, 'anti-affinity', term)) ?? [];
  }

  #affinity(pod: Pod, type: TopologyTerm['type'], term: V1PodAffinityTerm, all = [term]): TopologyTerm {
    const selections = all.map(({ labelSelector, namespaces, namespaceSelector }) => ({
      labelSelector,
      namespaceSelector,
      namespaces: namespaces?.length || namespaceSelector ? namespaces : [pod.metadata.namespace ?? ''],
    }));
    const group = this.#group(term.topologyKey, selections, undefined, () => () => true);
    return { type, group, self: group.includes(pod), ...NO_SKEW };
  }

  #spread(pod: Pod, constraint: V1TopologySpreadConstraint): TopologyTerm {
    const { topologyKey, maxSkew, minDomains = 0, whenUnsatisfiable } = constraint;
    const spec = constraint.nodeAffinityPolicy === 'Ignore' ? undefined : pod.spec;
    const tolerations =
      constraint.nodeTaintsPolicy === 'Honor'
        ? [...(pod.spec?.tolerations ?? []), SOFT_TAINTS]
        : [{ operator: 'Exists' }];
    const selection = {
      labelSelector: selectorOf(pod, constraint),
      namespaces: [pod.metadata.namespace ?? ''],
    };
    const nodes = [spec?.nodeSelector, requiredTermsOf(spec), tolerations];
    const group = this.#group(topologyKey, [selection], nodes, () => {
      const placement = {
        alternatives: requiredAlternativesOf(spec, this.#schema),
        tolerations,
        byZoneLabel: readsZoneLabel(spec),
      };
      return (place) => accepts(placement, place);
    });
    const weight = whenUnsatisfiable === 'ScheduleAnyway' ? 0 : undefined;
    return { type: 'spread', group, self: group.includes(pod), weight, maxSkew, minDomains };
  }

  #group(
    key: string,
    selections: Selection[],
    nodes: unknown,
    filter: () => TopologyGroup['countsOn'],
  ): TopologyGroup {
    return remember(this.#groups, JSON.stringify([key, selections, nodes]), () => {
      const tests = selections.map((selection) => this.#testOf(selection));
      const [main, byZoneLabel] = [this.#schema.normalizeKey(key), isZoneLabel(key)];
      return {
        key: main,
        domainOf: ({ name, labels }) =>
          key === HOSTNAME ? name : (byZoneLabel && labels[LABELLED_ZONE]) || labels[main],
        includes: (pod) => tests.every((test) => test(pod)),
        countsOn: filter(),
      };
    });
  }

  #testOf({ labelSelector, namespaces = [], namespaceSelector }: Selection): TopologyGroup['includes'] {
    const [matchesPod, matchesNamespace] = [matcherOf(labelSelector), matcherOf(namespaceSelector)];
    return ({ metadata: { namespace = '', labels } }) =>
      (namespaces.includes(namespace) ||
        (!!namespaceSelector && matchesNamespace(this.#namespaces.get(namespace)?.metadata.labels))) &&
      matchesPod(labels);
  }
}

function selectorOf(pod: Pod, constraint: V1TopologySpreadConstraint): V1LabelSelector | undefined {
  const { labelSelector, matchLabelKeys = [] } = constraint;
  const own = Object.entries(pod.metadata.labels ?? {}).filter(([key]) => matchLabelKeys.includes(key));
  return (
    labelSelector && {
      matchExpressions: labelSelector.matchExpressions,
      matchLabels: { ...labelSelector.matchLabels, ...Object.fromEntries(own) },
    }
  );
}
