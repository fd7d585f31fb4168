import * as z from 'zod';
import { MINUTE, parseDuration } from '../util/duration.ts';
import { InputError } from '../util/errors.ts';
import { accessFields, awsSettingsWith } from './aws.ts';
import { clusterName, duration, section } from './fields.ts';
import { safetyFields } from './safety.ts';

const mode = z.enum(['active', 'observe', 'off']);
export type Mode = z.infer<typeof mode>;

const commonSettings = z.strictObject({
  ...accessFields,
  ...safetyFields,
  /** By operator. Without this field all are active; with it, those not named are off. */
  operators: z.record(z.string(), mode).optional(),
  /** Hosts that the cluster's own Secrets may be sent to directly: `host`, `*.domain`, either with `:port`. */
  allowedHosts: z
    .array(z.string().regex(/^(\*\.)?[\w.-]+(:\d+)?$/, 'must be a host or *.domain, with an optional :port'))
    .default([]),
});

export const isCommonSetting = (key: string): boolean => key in commonSettings.shape;

/** Each operator adds its section to this interface by declaration merging. */
export interface OperatorSettings {}

export type ClusterSettings = z.infer<typeof commonSettings> & OperatorSettings;

/** The part of an operator's descriptor that shapes `outboard.yaml`. */
export interface Configurable {
  name: string;
  declarations: readonly { sweeps: readonly { name: string }[] }[];
  settings?: {
    schema: z.ZodType;
    conflict?(
      ours: unknown,
      theirs: unknown,
      theirCluster: string,
    ): { field: string; problem: string } | undefined;
  };
  upstreamLeases?: string[];
  monitoring?: { alarms?: { setting: string; defaultThreshold: number }[] };
}

export function clusterSchemaOf(operators: readonly Configurable[]): z.ZodType<ClusterSettings> {
  const sections = operators.flatMap(({ name, settings }) => {
    if (settings && isCommonSetting(name))
      throw new InputError(`an operator with settings cannot be named "${name}", which is a setting itself`);
    return settings ? [[name, section(settings.schema)] as const] : [];
  });
  const leases = operators.flatMap(({ name, upstreamLeases }) =>
    upstreamLeases ? [[name, upstreamLeases] as const] : [],
  );
  return commonSettings.extend(Object.fromEntries(sections)).transform((given) => {
    const settings = given as unknown as ClusterSettings;
    return { ...settings, upstreamLeases: { ...Object.fromEntries(leases), ...settings.upstreamLeases } };
  });
}

export const sweepIntervals = section(
  z.record(
    z.string(),
    duration.refine((text) => {
      const ms = parseDuration(text) ?? MINUTE;
      return ms >= MINUTE && ms % MINUTE === 0;
    }, 'must be a whole number of minutes, at least 1m'),
  ),
);

export function configSchemaOf(operators: readonly Configurable[]) {
  const alarms = operators.flatMap(({ monitoring }) => monitoring?.alarms ?? []);
  return z.strictObject({
    version: z.literal(1, 'must be 1, the only version that this release reads').default(1),
    /** Intervals that replace the defaults, by sweep name. */
    sweeps: sweepIntervals,
    aws: section(
      awsSettingsWith(Object.fromEntries(alarms.map((each) => [each.setting, each.defaultThreshold]))),
    ),
    clusters: section(
      z.record(clusterName, section(clusterSchemaOf(operators)), {
        error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
      }),
    ),
  });
}
export type Config = z.infer<ReturnType<typeof configSchemaOf>>;
