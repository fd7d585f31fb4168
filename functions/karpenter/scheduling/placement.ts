import type { LabelSchema } from '../apis/label-schema.ts';
import { isZoneLabel, LABELLED_ZONE, ZONE } from '../apis/labels.ts';
import { tolerates, type PodSpec, type Taint, type Toleration } from '../apis/pods.ts';
import { combineRequirements, unmetBy, type Labels, type Requirements } from '../apis/requirements.ts';

/** A node, or one that could be bought, as far as a pod's rules can tell. */
export interface NodeInfo {
  /** Its domain for `kubernetes.io/hostname`. Empty for one that is only on offer. */
  name: string;
  labels: Labels;
  taints: readonly Taint[];
}

/** Which nodes a pod accepts, whatever else runs on them. */
export interface Placement {
  /** One of them must be met. */
  alternatives: readonly Requirements[];
  tolerations: readonly Toleration[];
  /** It names the zone label itself, and not through a volume. */
  byZoneLabel?: boolean;
  /** The pools that buy no node for it. */
  barredFrom?: readonly string[];
}

export const SOFT_TAINTS: Toleration = { operator: 'Exists', effect: 'PreferNoSchedule' };

export const ANYWHERE: Placement = { alternatives: [new Map()], tolerations: [{ operator: 'Exists' }] };

export const requiredTermsOf = (spec: PodSpec | undefined) =>
  spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;

/** The node selector with each required term. A term without expressions matches no node. */
export function requiredAlternativesOf(spec: PodSpec | undefined, schema: LabelSchema): Requirements[] {
  const selector = schema.requirementsOfLabels(spec?.nodeSelector);
  const terms = requiredTermsOf(spec)?.filter(({ matchExpressions }) => matchExpressions?.length);
  return (
    terms?.map((term) => combineRequirements(selector, schema.requirementsOf(term.matchExpressions))) ?? [
      selector,
    ]
  );
}

export const readsZoneLabel = (spec: PodSpec | undefined): boolean =>
  Object.keys(spec?.nodeSelector ?? {}).some(isZoneLabel) ||
  !!requiredTermsOf(spec)?.some(({ matchExpressions }) =>
    matchExpressions?.some(({ key }) => isZoneLabel(key)),
  );

export const untolerated = ({ tolerations }: Placement, taints: readonly Taint[]): Taint | undefined =>
  taints.find((taint) => !tolerates(tolerations, taint));

export function alternativeFor(
  { alternatives, byZoneLabel }: Placement,
  labels: Labels,
): Requirements | undefined {
  const labelled = byZoneLabel && labels[LABELLED_ZONE];
  const seen = labelled ? { ...labels, [ZONE]: labelled } : labels;
  return alternatives.find((requirements) => unmetBy(seen, requirements) === undefined);
}

export const accepts = (placement: Placement, { labels, taints }: Omit<NodeInfo, 'name'>): boolean =>
  !untolerated(placement, taints) && alternativeFor(placement, labels) !== undefined;
