import * as z from 'zod';

export const instanceHaSettings = z.strictObject({
  /** The ConfigMap, in each InstanceHa's namespace, that holds the agent under `instanceha.py`. */
  agentConfigMap: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/, 'must be the name of a ConfigMap')
    .default('instanceha-agent'),
  /** For objects whose spec and namespace name no image. */
  defaultImage: z.string().regex(/^\S+$/, 'must be an image reference').optional(),
});

/** What `outboard run` takes from the environment, where the file is silent. */
export function instanceHaFromEnvironment(env: NodeJS.ProcessEnv): z.input<typeof instanceHaSettings> {
  return { defaultImage: env.RELATED_IMAGE_INSTANCE_HA_IMAGE_URL_DEFAULT || undefined };
}

export type InstanceHaSettings = z.infer<typeof instanceHaSettings>;

declare module '../../shared/index.ts' {
  interface OperatorSettings {
    instanceha: InstanceHaSettings;
  }
}
