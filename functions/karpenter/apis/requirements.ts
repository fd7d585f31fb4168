import * as z from 'zod';

export const requirementSchema = z.object({
  key: z.string().describe('A node label.'),
  operator: z
    .enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt', 'Gte', 'Lte'])
    .describe("How the label's value relates to `values`."),
  values: z.array(z.string()).optional().describe('A set for In and NotIn; one integer for a comparison.'),
  minValues: z
    .int()
    .min(1)
    .max(50)
    .optional()
    .describe('The fewest values of this label that a new node must be able to choose from.'),
});

/** As pools, claims and node affinities write it. */
export interface Expression {
  key: string;
  operator: string;
  values?: string[];
  minValues?: number;
}

/** What one label may be. */
export interface Requirement {
  /** Whether `values` lists what is ruled out, and not what is allowed. */
  readonly excluding: boolean;
  readonly values: ReadonlySet<string>;
  /** Whether a node may lack the label. It tells `DoesNotExist` from a contradiction. */
  readonly optional: boolean;
  /** Inclusive, and only with `excluding`. Either one rules out all that is not an integer. */
  readonly least?: number;
  readonly most?: number;
  readonly minValues?: number;
}

export type Requirements = ReadonlyMap<string, Requirement>;
export type Labels = Readonly<Record<string, string>>;

const NONE: ReadonlySet<string> = new Set();
const INTEGER = /^[+-]?\d+$/;

export const oneOf = (values: Iterable<string>): Requirement => ({
  excluding: false,
  values: new Set(values),
  optional: false,
});

export function requirementOf({ operator, values = [], minValues }: Expression): Requirement {
  const anything = { excluding: true, values: NONE, optional: false, minValues };
  if (operator === 'In') return { ...oneOf(values), minValues };
  if (operator === 'NotIn') return { ...anything, values: new Set(values), optional: true };
  if (operator === 'Exists') return anything;
  if (operator === 'DoesNotExist') return { ...oneOf([]), optional: true, minValues };
  if (values.length !== 1 || !INTEGER.test(values[0] ?? '')) return oneOf([]);
  const bound = Number(values[0]);
  if (operator === 'Gt') return { ...anything, least: bound + 1 };
  if (operator === 'Gte') return { ...anything, least: bound };
  if (operator === 'Lt') return { ...anything, most: bound - 1 };
  if (operator === 'Lte') return { ...anything, most: bound };
  return oneOf([]);
}

/** Undefined stands for a node without the label. */
export function allows(requirement: Requirement, value: string | undefined): boolean {
  if (value === undefined) return requirement.optional;
  if (requirement.values.has(value) === requirement.excluding) return false;
  const { least, most } = requirement;
  if (least === undefined && most === undefined) return true;
  return INTEGER.test(value) && Number(value) >= (least ?? -Infinity) && Number(value) <= (most ?? Infinity);
}

const tighter = (pick: typeof Math.max, a?: number, b?: number): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : pick(a, b);

export function intersect(a: Requirement, b: Requirement): Requirement {
  const shared = {
    optional: a.optional && b.optional,
    minValues: tighter(Math.max, a.minValues, b.minValues),
  };
  if (!a.excluding || !b.excluding) {
    const [finite, other] = a.excluding ? [b, a] : [a, b];
    return { ...oneOf([...finite.values].filter((value) => allows(other, value))), ...shared };
  }
  const [least, most] = [tighter(Math.max, a.least, b.least), tighter(Math.min, a.most, b.most)];
  const both = { excluding: true, values: new Set([...a.values, ...b.values]), least, most, ...shared };
  return someValue(both) === undefined ? { ...oneOf([]), ...shared } : both;
}

/** An allowed value, always the same one; undefined if there is none. */
export function someValue(requirement: Requirement): string | undefined {
  const { excluding, values, least, most = Infinity } = requirement;
  if (!excluding) return [...values].sort()[0];
  const start = least ?? Math.min(0, most - values.size);
  // A label's value cannot be negative, so those come last.
  const tries = [Math.max(0, start), start].flatMap((from) =>
    Array.from({ length: values.size + 1 }, (_, step) => String(from + step)),
  );
  return tries.find((value) => allows(requirement, value));
}

export const isSatisfiable = ({ optional, excluding, values }: Requirement): boolean =>
  optional || excluding || values.size > 0;

export function narrow(all: Map<string, Requirement>, key: string, requirement: Requirement): void {
  const before = all.get(key);
  all.set(key, before ? intersect(before, requirement) : requirement);
}

export function combineRequirements(...parts: Requirements[]): Requirements {
  const all = new Map<string, Requirement>();
  for (const part of parts) for (const [key, requirement] of part) narrow(all, key, requirement);
  return all;
}

/**
 * The first incoming key that the node cannot meet; undefined if they are compatible.
 * A key that the node lacks is absent for good, unless it is in `open`: pass the well-known labels before a launch.
 */
export function conflictOf(node: Requirements, incoming: Requirements, open = NONE): string | undefined {
  for (const [key, wanted] of incoming) {
    const offered = node.get(key);
    if (offered ? !isSatisfiable(intersect(offered, wanted)) : !meetsWithout(wanted, open.has(key)))
      return key;
  }
  return undefined;
}

const meetsWithout = (wanted: Requirement, open: boolean): boolean =>
  open ? isSatisfiable(wanted) : wanted.optional;

/** The first key that these labels, under their current names, do not meet; undefined if they meet all. */
export function unmetBy(labels: Labels, requirements: Requirements): string | undefined {
  for (const [key, requirement] of requirements) {
    if (!allows(requirement, Object.hasOwn(labels, key) ? labels[key] : undefined)) return key;
  }
  return undefined;
}

/** The way back from `requirementsOf`, in order of key. */
export function expressionsOf(requirements: Requirements): Expression[] {
  return [...requirements]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([key, { excluding, optional, least, most, minValues, ...rest }]) => {
      const values = [...rest.values].sort();
      const is = (operator: string, given?: string[]): Expression => ({
        key,
        operator,
        values: given,
        minValues,
      });
      if (!excluding) return [optional && values.length === 0 ? is('DoesNotExist') : is('In', values)];
      const bounds = [
        ...(least === undefined ? [] : [is('Gte', [String(least)])]),
        ...(most === undefined ? [] : [is('Lte', [String(most)])]),
      ];
      return [
        ...(optional || values.length > 0 ? [is('NotIn', values)] : []),
        ...(optional || bounds.length > 0 ? bounds : [is('Exists')]),
      ];
    });
}

/** `kubernetes.io/arch In [arm64]`, for messages. */
export const describeRequirement = (key: string, requirement: Requirement): string =>
  expressionsOf(new Map([[key, requirement]]))
    .map(({ operator, values }) => `${key} ${operator}${values ? ` [${values.join(', ')}]` : ''}`)
    .join(' and ');
