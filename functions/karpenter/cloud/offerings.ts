import { fits, parseResources } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import type { NodeClaim } from '../apis/kinds.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import { combineRequirements, conflictOf } from '../apis/requirements.ts';
import type { InstanceType, Offering } from './provider.ts';

export interface Choice {
  type: InstanceType;
  offering: Offering;
}

type Priced = { price: number; type: { name: string } };

/** The order in which offerings are launched. Sorting is stable, so the provider's order breaks the last tie. */
export const cheapestFirst = (a: Priced, b: Priced): number =>
  a.price - b.price || compareText(a.type.name, b.type.name);

/** The offerings that suit a claim, available or not, in the order of launch. The planner predicts with it too. */
export function choicesFor(
  { metadata, spec }: NodeClaim,
  types: readonly InstanceType[],
  schema: LabelSchema,
): Choice[] {
  const wanted = combineRequirements(
    schema.requirementsOf(spec.requirements),
    schema.requirementsOfLabels(metadata.labels),
  );
  const requests = parseResources(spec.resources?.requests);
  const suits = ({ type, offering }: Choice): boolean =>
    !conflictOf(
      wanted,
      schema.requirementsOfLabels({ ...type.labels, ...offering.labels }),
      schema.wellKnown,
    );
  return types
    .filter(({ allocatable }) => fits(requests, allocatable))
    .flatMap((type) => type.offerings.map((offering) => ({ type, offering, price: offering.price })))
    .filter(suits)
    .sort(cheapestFirst);
}
