import { isTrue, parseResources } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import { nodeOverlay, type NodeOverlay, type OverlaySpec } from '../apis/node-overlay.ts';
import { listOptional, parseSpec } from '../apis/optional-kinds.ts';
import { unmetBy, type Labels } from '../apis/requirements.ts';
import type { InstanceType, Offering, WithCloud } from './provider.ts';

const STANDARD = ['cpu', 'memory', 'ephemeral-storage', 'pods'];
/** Sizing divides by the price. */
const LEAST_PRICE = 1e-6;

export interface Overlay {
  object: NodeOverlay;
  /** Unset if it has a problem. */
  spec?: OverlaySpec;
  problem?: { reason: 'RuntimeValidation' | 'Conflict'; message: string };
}

/** A pool's server types, with the labels that it gives all its nodes. */
export interface Catalogue {
  types: readonly InstanceType[];
  labels: Labels;
}

function parsed(object: NodeOverlay): Overlay {
  const spec = parseSpec(nodeOverlay.spec, object.spec);
  const invalid = (message: string): Overlay => ({
    object,
    problem: { reason: 'RuntimeValidation', message },
  });
  if (typeof spec === 'string') return invalid(spec);
  if (spec.price && spec.priceAdjustment) return invalid('spec: give price or priceAdjustment, not both');
  const standard = STANDARD.find((name) => spec.capacity?.[name] !== undefined);
  return standard ? invalid(`spec.capacity: ${standard} is not an extended resource`) : { object, spec };
}

/** In the order in which they take precedence, which is Karpenter's. */
export const overlaysOf = (objects: readonly NodeOverlay[]): Overlay[] =>
  objects
    .map(parsed)
    .sort(
      (a, b) =>
        (b.spec?.weight ?? 0) - (a.spec?.weight ?? 0) ||
        compareText(b.object.metadata.name, a.object.metadata.name),
    );

/** Those that the autoscaler has checked, and so has planned with. */
export async function acceptedOverlays({ kube }: WithCloud): Promise<Overlay[]> {
  const all = await listOptional(kube, nodeOverlay.kind);
  return overlaysOf(all.filter((each) => isTrue(each, 'ValidationSucceeded')));
}

function selector(spec: OverlaySpec, labels: Labels, schema: LabelSchema) {
  const wanted = schema.requirementsOf(spec.requirements);
  return (type: InstanceType, offering: Offering): boolean =>
    unmetBy({ ...labels, ...type.labels, ...offering.labels }, wanted) === undefined;
}

/** What an overlay sets, each as a phrase. */
function effectsOf(spec: OverlaySpec, catalogues: readonly Catalogue[], schema: LabelSchema): string[] {
  return catalogues.flatMap(({ types, labels }, index) => {
    const selects = selector(spec, labels, schema);
    return types.flatMap((type) => {
      const zones = type.offerings.filter((each) => selects(type, each)).map(({ zone }) => zone);
      const prices = (spec.price ?? spec.priceAdjustment) ? zones : [];
      const resources = zones.length > 0 ? Object.keys(spec.capacity ?? {}) : [];
      return [
        ...prices.map((zone) => `${index}:the price of ${type.name} in ${zone}`),
        ...resources.map((name) => `${index}:${name} on ${type.name}`),
      ];
    });
  });
}

/** Sets aside, whole, each overlay that sets what an earlier one of the same weight does. */
export function withoutConflicts(
  overlays: readonly Overlay[],
  catalogues: readonly Catalogue[],
  schema: LabelSchema,
): Overlay[] {
  const setBy = new Map<string, string>();
  return overlays.map((overlay) => {
    const { object, spec } = overlay;
    if (!spec) return overlay;
    const effects = effectsOf(spec, catalogues, schema).map((each) => `${spec.weight}/${each}`);
    const clash = effects.find((each) => setBy.has(each));
    if (clash === undefined) {
      for (const each of effects) setBy.set(each, object.metadata.name);
      return overlay;
    }
    const what = clash.slice(clash.indexOf(':') + 1);
    const message = `NodeOverlay ${setBy.get(clash)} also sets ${what}; give them different weights`;
    return { object, problem: { reason: 'Conflict', message } };
  });
}

function repriced(offering: Offering, { price: fixed, priceAdjustment: change = '' }: OverlaySpec): Offering {
  const { price: listPrice, monthlyPrice } = offering;
  const amount = Number.parseFloat(change);
  const adjusted = listPrice + (change.endsWith('%') ? (listPrice * amount) / 100 : amount);
  const price = Math.max(LEAST_PRICE, fixed === undefined ? adjusted : Number(fixed));
  return { ...offering, price, listPrice, monthlyPrice: monthlyPrice && (monthlyPrice * price) / listPrice };
}

export function withOverlays(
  { types, labels }: Catalogue,
  overlays: readonly Overlay[],
  schema: LabelSchema,
): readonly InstanceType[] {
  const all = overlays.flatMap(({ spec }) =>
    spec ? [{ spec, selects: selector(spec, labels, schema) }] : [],
  );
  if (all.length === 0) return types;
  return types.map((type) => {
    const own = all.filter(({ selects }) => type.offerings.some((each) => selects(type, each)));
    const added = parseResources(
      Object.fromEntries(own.toReversed().flatMap(({ spec }) => Object.entries(spec.capacity ?? {}))),
    );
    const offerings = type.offerings.map((offering) => {
      const first = own.find(
        ({ spec, selects }) => (spec.price ?? spec.priceAdjustment) && selects(type, offering),
      );
      return first ? repriced(offering, first.spec) : offering;
    });
    return {
      ...type,
      capacity: { ...type.capacity, ...added },
      allocatable: { ...type.allocatable, ...added },
      offerings,
    };
  });
}
