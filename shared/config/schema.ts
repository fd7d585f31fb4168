import * as z from 'zod';
import { MINUTE, parseDuration } from '../duration.ts';
import { accessFields, awsSettings } from './aws.ts';
import { coderSettings } from './coder.ts';
import { clusterName, duration, section } from './fields.ts';
import { hetznerSettings } from './hetzner.ts';
import { instanceHaSettings } from './instanceha.ts';
import { kubeBindSettings } from './kube-bind.ts';
import { safetyFields } from './safety.ts';

const mode = z.enum(['active', 'observe', 'off']);
export type Mode = z.infer<typeof mode>;

export const clusterSettingsSchema = z.strictObject({
  ...accessFields,
  ...safetyFields,
  /** By operator. Without this field all are active; with it, those not named are off. */
  operators: z.record(z.string(), mode).optional(),
  /** Hosts that the cluster's own Secrets may be sent to directly: `host`, `*.domain`, either with `:port`. */
  allowedHosts: z
    .array(z.string().regex(/^(\*\.)?[\w.-]+(:\d+)?$/, 'must be a host or *.domain, with an optional :port'))
    .default([]),
  coder: section(coderSettings),
  hetzner: section(hetznerSettings),
  instanceha: section(instanceHaSettings),
  'kube-bind': section(kubeBindSettings),
});
export type ClusterSettings = z.infer<typeof clusterSettingsSchema>;

const sweepInterval = duration.refine((text) => {
  const ms = parseDuration(text) ?? MINUTE;
  return ms >= MINUTE && ms % MINUTE === 0;
}, 'must be a whole number of minutes, at least 1m');

export const configSchema = z.strictObject({
  version: z.literal(1, 'must be 1, the only version that this release reads').default(1),
  /** Intervals that replace the defaults, by sweep name. */
  sweeps: section(z.record(z.string(), sweepInterval)),
  aws: section(awsSettings),
  clusters: section(
    z.record(clusterName, section(clusterSettingsSchema), {
      error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined),
    }),
  ),
});
export type Config = z.infer<typeof configSchema>;
