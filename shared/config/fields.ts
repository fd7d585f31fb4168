import * as z from 'zod';
import { parseDuration } from '../util/duration.ts';
import { describeIssues, InputError } from '../util/errors.ts';

/** Where a secret is kept. The file never holds the value. */
export const secretReference = z.union(
  [
    z.strictObject({ ssm: z.string().min(1) }),
    z.strictObject({ secretsManager: z.string().min(1) }),
    z.strictObject({ env: z.string().min(1) }),
  ],
  { error: 'must be a reference, not a value: { ssm: NAME }, { secretsManager: ID } or { env: VARIABLE }' },
);
export type SecretReference = z.infer<typeof secretReference>;

const NOT_A_DURATION = 'must be a duration with a unit, such as 90s, 5m or 1h';
export const duration = z
  .string(NOT_A_DURATION)
  .refine((text) => parseDuration(text) !== undefined, NOT_A_DURATION);

/** A section that may be left out, or left empty as YAML allows. */
export const section = <T extends z.ZodType>(schema: T) => z.preprocess((value) => value ?? {}, schema);

export const clusterName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$/,
    'a cluster name is 1 to 32 lower-case letters, digits and inner dashes',
  );

/** For a name given on the command line. */
export function checkClusterName(name: string): string {
  const { error } = clusterName.safeParse(name);
  if (error) throw new InputError(`"${name}" is not valid: ${describeIssues(error)}`);
  return name;
}
