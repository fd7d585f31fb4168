import * as z from 'zod';
import { Secret, type Text } from '../util/secret.ts';

/** Text that may have been replaced by a secret handle: `userData`, an environment value, an argument. */
export const text = z
  .custom<Text>((value) => typeof value === 'string' || value instanceof Secret, 'must be text')
  .meta({ type: 'string' });

export const int32 = z.int().meta({ format: 'int32' });
export const int64 = z.int().meta({ format: 'int64' });
export const time = z.string().meta({ format: 'date-time' });
export const stringMap = z.record(z.string(), z.string());
export const intOrString = z.union([z.number(), z.string()]);

/** A Kubernetes type that is passed through whole, with fields that we have never heard of. */
export const embedded = z.looseObject({});

export const envVar = z.looseObject({
  name: z.string().describe('Name of the variable.'),
  value: text.optional().describe('Its value.'),
  valueFrom: embedded.optional().describe('Where its value comes from, as in a pod.'),
});
export type EnvVar = z.infer<typeof envVar>;

export const condition = z.object({
  type: z.string().describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().describe('Why, as a stable CamelCase word.'),
  message: z.string().describe('Why, for people.'),
  lastTransitionTime: time.describe('When the status last changed.'),
  observedGeneration: int64.optional().describe('The generation that it was worked out for.'),
});
export type Condition = z.infer<typeof condition>;

export const conditions = z
  .array(condition)
  .optional()
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
  .describe('The state of each part of the work.');

export const observedGeneration = int64.optional().describe('The generation that the last pass saw.');

const NOT_A_QUANTITY = 'must be a quantity, such as 500m or 2Gi';
const quantities = z.record(
  z.string(),
  intOrString.refine(
    (value) => /^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/.test(String(value)),
    NOT_A_QUANTITY,
  ),
);

/** A container's resources. A bad quantity is caught here because the API server's complaint names no field. */
export const resources = z.looseObject({
  limits: quantities.optional().describe('The most that the container may use.'),
  requests: quantities.optional().describe('What the container is sure to get.'),
});

/** A rule in CEL that the API server checks on every write. `self` is the value, and `oldSelf` the stored one. */
export interface Rule {
  rule: string;
  message: string;
}

/** Where a schema's metadata holds its rules. */
export const RULES = 'x-outboard-rules';

/**
 * Adds rules to the CRD. An object that was stored before a rule existed can still be deleted, and edited elsewhere.
 * Put a rule that loops or matches text on the list or the text itself, as it is excused only while that is unchanged.
 */
export const withRules = <T extends z.ZodType>(schema: T, ...rules: Rule[]): T =>
  schema.meta({ [RULES]: [...((schema.meta()?.[RULES] as Rule[] | undefined) ?? []), ...rules] });

export const immutable = <T extends z.ZodType>(schema: T): T =>
  withRules(schema, { rule: 'self == oldSelf', message: 'cannot be changed' });

const NOT_A_DURATION = 'must be a duration, such as 90s, 30m or 24h';

/** Text such as `1h30m`. `parseDuration` reads it. */
export const duration = z.string().regex(/^(\d+(\.\d+)?(ms|s|m|h))+$/, NOT_A_DURATION);
