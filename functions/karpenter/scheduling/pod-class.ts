import type { Resources } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import { HOSTNAME, NODE_POOL } from '../apis/labels.ts';
import { isPlaceholder, ownTolerations, requestsOf, type Pod } from '../apis/pods.ts';
import { combineRequirements, expressionsOf, isSatisfiable } from '../apis/requirements.ts';
import { workloadOf } from '../apis/workloads.ts';
import {
  readsZoneLabel,
  requiredAlternativesOf,
  requiredTermsOf,
  SOFT_TAINTS,
  type Placement,
} from './placement.ts';
import { hostPortsOf, type HostPort } from './ports.ts';
import type { Snapshot } from './snapshot.ts';
import type { Terms, TopologyTerm } from './terms.ts';
import type { Attachment, VolumeNeeds, Volumes } from './volumes.ts';

/** A pod's rules at one step of relaxation. All of them are hard. */
export interface Rules {
  placement: Placement;
  terms: readonly TopologyTerm[];
}

/** What a pod needs. Pods that the scheduler cannot tell apart share one class, so most work is done once per class. */
export interface PodClass {
  /** Any one of those pods. */
  sample: Pod;
  /** Equal requests are one object. */
  requests: Resources;
  ports: readonly HostPort[];
  attachments: readonly Attachment[];
  terms: readonly TopologyTerm[];
  /** From all preferences kept down to only the required rules. */
  relaxations: readonly Rules[];
  /** Why it is not planned for at all. */
  problem?: string;
  /** The scheduler keeps refusing it on the nodes that have been up for a while. */
  refused?: boolean;
}

/** A placeholder with no node yet. It gets only the room that real pods leave. */
export const isPendingPlaceholder = (pod: Pod): boolean => isPlaceholder(pod) && !pod.spec?.nodeName;

export class PodClasses {
  readonly #terms: Terms;
  readonly #volumes: Volumes;
  readonly #schema: LabelSchema;
  readonly #snapshot: Snapshot;
  readonly #byPod = new Map<Pod, PodClass>();
  readonly #byContent = new Map<string, PodClass>();
  readonly #sizes = new Map<string, Resources>();
  readonly #placements = new Map<string, Placement>();

  constructor(terms: Terms, volumes: Volumes, snapshot: Snapshot) {
    this.#snapshot = snapshot;
    this.#schema = snapshot.cloud.labels;
    this.#terms = terms;
    this.#volumes = volumes;
  }

  of(pod: Pod): PodClass {
    return remember(this.#byPod, pod, () => {
      const { metadata, spec } = pod;
      const [size, ports, volumes] = [requestsOf(spec), hostPortsOf(spec), this.#volumes.needsOf(pod)];
      const requests = remember(this.#sizes, JSON.stringify(size), () => size);
      const rules = [
        spec?.nodeSelector,
        spec?.affinity,
        ownTolerations(pod),
        spec?.topologySpreadConstraints,
      ];
      const problem = volumes.problem ?? problemOf(pod, this.#schema);
      const refused = this.#snapshot.refused?.has(pod);
      const barredFrom = this.#snapshot.pools
        .filter(({ barred }) => barred?.workloads.has(workloadOf(pod)))
        .map(({ pool }) => pool.metadata.name);
      const content = [
        metadata.namespace,
        metadata.labels,
        requests,
        ports,
        volumes,
        rules,
        problem,
        refused,
        barredFrom,
        isPendingPlaceholder(pod),
      ];
      return remember(this.#byContent, JSON.stringify(content), () => {
        const planned = this.#snapshot.ignorePreferences ? withoutPreferences(pod) : pod;
        const terms = this.#terms.of(planned);
        const relaxations = relaxationsOf(planned, terms, volumes, this.#schema).map((each) =>
          this.#shared(each, { barredFrom, byZoneLabel: readsZoneLabel(spec) }),
        );
        return {
          sample: pod,
          requests,
          ports,
          attachments: volumes.attachments,
          terms,
          relaxations,
          problem,
          refused,
        };
      });
    });
  }

  /** Equal placements become one object, which is the key under which their offers are remembered. */
  #shared({ placement, terms }: Rules, more: Partial<Placement>): Rules {
    const content = JSON.stringify([placement.alternatives.map(expressionsOf), placement.tolerations, more]);
    return { placement: remember(this.#placements, content, () => ({ ...placement, ...more })), terms };
  }
}

function withoutPreferences(pod: Pod): Pod {
  const { spec } = pod;
  const required = <T>(rules: { requiredDuringSchedulingIgnoredDuringExecution?: T } | undefined) => ({
    requiredDuringSchedulingIgnoredDuringExecution: rules?.requiredDuringSchedulingIgnoredDuringExecution,
  });
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec?.affinity ?? {};
  const affinity = {
    nodeAffinity: required(nodeAffinity),
    podAffinity: required(podAffinity),
    podAntiAffinity: required(podAntiAffinity),
  };
  const topologySpreadConstraints = spec?.topologySpreadConstraints?.filter(
    ({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule',
  );
  return { ...pod, spec: spec && { ...spec, affinity, topologySpreadConstraints } };
}

function problemOf({ spec }: Pod, schema: LabelSchema): string | undefined {
  if (spec?.resourceClaims?.length) return 'it has resource claims, which are not supported';
  if (requiredTermsOf(spec)?.some(({ matchFields }) => matchFields?.length))
    return 'its node affinity names nodes with matchFields';
  const alternatives = requiredAlternativesOf(spec, schema);
  if (alternatives.some((each) => each.has(HOSTNAME))) return `it selects nodes by ${HOSTNAME}`;
  const pools = alternatives.map((each) => each.get(NODE_POOL));
  if (pools.length > 0 && pools.every((each) => each?.optional && !each.excluding))
    return `it requires a node without ${NODE_POOL}`;
  return undefined;
}

const heaviestFirst = <T extends { weight?: number }>(all: readonly T[]): T[] =>
  all.toSorted((a, b) => (b.weight ?? 0) - (a.weight ?? 0));

function relaxationsOf(
  pod: Pod,
  allTerms: readonly TopologyTerm[],
  volumes: VolumeNeeds,
  schema: LabelSchema,
): Rules[] {
  const everyRequired = requiredAlternativesOf(pod.spec, schema);
  const nodeAffinity = pod.spec?.affinity?.nodeAffinity;
  let required = everyRequired;
  let preferred = heaviestFirst(nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []);
  let terms = allTerms;
  const own = ownTolerations(pod);
  const steps: Rules[] = [];

  const step = (choices = required.slice(0, 1), tolerations = own): void => {
    const preference = schema.requirementsOf(preferred[0]?.preference.matchExpressions);
    const alternatives = volumes.places.reduce(
      (sofar, place) =>
        sofar
          .flatMap((each) => place.map((term) => combineRequirements(each, schema.requirementsOf(term))))
          .filter((each) => [...each.values()].every(isSatisfiable)),
      choices.map((each) => combineRequirements(each, preference)),
    );
    steps.push({ placement: { alternatives, tolerations }, terms });
  };
  const dropEach = (type: TopologyTerm['type']): void => {
    for (const term of heaviestFirst(
      terms.filter((each) => each.type === type && each.weight !== undefined),
    )) {
      terms = terms.filter((each) => each !== term);
      step();
    }
  };

  step();
  while (required.length > 1) {
    required = required.slice(1);
    step();
  }
  dropEach('affinity');
  dropEach('anti-affinity');
  while (preferred.length > 0) {
    preferred = preferred.slice(1);
    step();
  }
  dropEach('spread');
  // The earlier required terms have so far been tried only together with the preferences.
  if (everyRequired.length > 1) step(everyRequired);
  step(everyRequired, [...own, SOFT_TAINTS]);
  return steps;
}
