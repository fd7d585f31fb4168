import type { InstanceType, Offering } from '../instance-types.ts';
import type { NodeClaim } from '../kinds.ts';
import { fits, parseResources } from '../quantity.ts';
import {
  combineRequirements,
  conflictOf,
  requirementsOf,
  requirementsOfLabels,
  WELL_KNOWN,
} from '../requirements.ts';

export interface Choice {
  type: InstanceType;
  offering: Offering;
}

/** All that could be bought for a claim: cheapest first, then by name, then in the order of the locations. */
export function choicesFor({ metadata, spec }: NodeClaim, types: readonly InstanceType[]): Choice[] {
  const wanted = combineRequirements(
    requirementsOf(spec.requirements),
    requirementsOfLabels(metadata.labels),
  );
  const requests = parseResources(spec.resources?.requests);
  const suits = ({ type, offering }: Choice): boolean =>
    offering.available &&
    !conflictOf(wanted, requirementsOfLabels({ ...type.labels, ...offering.labels }), WELL_KNOWN);
  return types
    .filter(({ allocatable }) => fits(requests, allocatable))
    .flatMap((type) => type.offerings.map((offering) => ({ type, offering })))
    .filter(suits)
    .sort((a, b) => a.offering.price - b.offering.price || a.type.name.localeCompare(b.type.name, 'en'));
}
