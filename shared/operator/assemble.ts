import * as z from 'zod';
import { secretReference } from '../config/fields.ts';
import { groupBy } from '../util/collections.ts';
import { InputError } from '../util/errors.ts';
import type { Declaration } from './declaration.ts';
import type { OperatorDescriptor } from './descriptor.ts';
import type { Operator } from './operator.ts';

/** What a user may list: a bare reconciler, or a whole operator. */
export type Addition = Operator | OperatorDescriptor;

/** Adds bare reconcilers to the descriptor of their `family`, which is made if there is none. */
export function withOperators(
  descriptors: readonly OperatorDescriptor[],
  added: readonly Addition[],
): OperatorDescriptor[] {
  const byName = new Map<string, OperatorDescriptor>();
  for (const each of [...descriptors, ...added.filter((each) => 'load' in each)]) {
    if (byName.has(each.name)) throw new InputError(`two operators are named "${each.name}"; rename one`);
    byName.set(each.name, each);
  }
  for (const operator of added.filter((each) => 'declaration' in each)) {
    const name = operator.declaration.family;
    const before = byName.get(name);
    byName.set(name, {
      ...before,
      name,
      declarations: [...(before?.declarations ?? []), operator.declaration],
      load: async () => [...((await before?.load()) ?? []), operator],
    });
  }
  const all = [...byName.values()];
  refuseTwins(all.flatMap(({ declarations }) => declarations));
  return all.map(withDeclaredSettings);
}

export const loadOperators = async (descriptors: readonly OperatorDescriptor[]): Promise<Operator[]> =>
  (await Promise.all(descriptors.map((each) => each.load()))).flat();

function refuseTwins(declarations: readonly Declaration[]): void {
  for (const [name, [first, second]] of groupBy(declarations, (each) => each.name)) {
    if (!first || !second) continue;
    const [a, b] = [first, second].map(({ kind, family }) => `for ${kind.kind} in ${family}`);
    throw new InputError(`two functions are named "${name}": one ${a}, and one ${b}; rename one`);
  }
}

/** `DNS_API_TOKEN` for the credential `apiToken` of the operator `dns`. */
export const variableFor = (family: string, credential: string): string =>
  `${family}_${credential.replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')}`.replace(/\W/g, '_').toUpperCase();

/** Makes the operator's section of `outboard.yaml` from what its functions declare. */
function withDeclaredSettings(descriptor: OperatorDescriptor): OperatorDescriptor {
  const { name, declarations, onboarding } = descriptor;
  const schemas = [...new Set(declarations.flatMap(({ settings }) => settings ?? []))];
  const titles = new Map(declarations.flatMap(({ credentials = {} }) => Object.entries(credentials)));
  if (schemas.length === 0 && titles.size === 0) return descriptor;
  if (descriptor.settings)
    throw new InputError(`the operator ${name} has settings already, so its functions cannot declare more`);
  const shape = new Map<string, z.core.$ZodType>([...titles.keys()].map((key) => [key, CREDENTIAL]));
  for (const [key, field] of schemas.flatMap((each) => Object.entries<z.core.$ZodType>(each.shape))) {
    if ((shape.get(key) ?? field) !== field)
      throw new InputError(`the operator ${name} declares the setting "${key}" twice; share one schema`);
    shape.set(key, field);
  }
  const credentials = [...titles].map(([field, title]) => {
    return { field, title, name: `${name}/${field}`, variable: variableFor(name, field) };
  });
  return {
    ...descriptor,
    settings: {
      schema: sectionSchema(Object.fromEntries(shape), schemas),
      fromEnvironment: (env) =>
        Object.fromEntries(
          credentials.flatMap(({ field, variable }) => (env[variable] ? [[field, { env: variable }]] : [])),
        ),
    },
    onboarding: { ...onboarding, credentials: [...(onboarding?.credentials ?? []), ...credentials] },
  };
}

const CREDENTIAL = secretReference.optional();

/** Strict, so that a misspelt or undeclared name is an error and not a setting that does nothing. */
function sectionSchema(shape: z.ZodRawShape, parts: readonly z.ZodObject[]): z.ZodType {
  const known = Object.keys(shape).join(', ');
  const section = z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `"${issue.keys[0]}" is not declared; choose from ${known}, or add it to the declaration's \`settings\` or \`credentials\``
        : undefined,
  });
  // The refinements on each whole schema still hold.
  return section.check(...(parts.flatMap(({ def }) => def.checks ?? []) as z.core.$ZodCheck<unknown>[]));
}
