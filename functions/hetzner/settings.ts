import * as z from 'zod';
import { secretReference, type SettingsProblem } from '../../shared/index.ts';

const LOOPBACK = new Set(['127.0.0.1', 'localhost', '[::1]']);

const endpoint = z.string().refine((text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === 'https:' || (url?.protocol === 'http:' && LOOPBACK.has(url.hostname));
}, 'must be an https URL, such as https://api.hetzner.cloud/v1 (http is for loopback only)');

const labelValue = z
  .string()
  .trim()
  .regex(
    /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i,
    'must be 1 to 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end',
  );

const NOT_A_QUANTITY = 'must be a quantity, such as 250m or 512Mi';
const quantity = z
  .union([z.string(), z.number()], NOT_A_QUANTITY)
  .transform(String)
  .refine((text) => /^\d+(\.\d+)?(m|[kMGT]|[KMGT]i)?$/.test(text), NOT_A_QUANTITY);

/** The first three have no default here, so that the environment can fill them in. */
export const hetznerSettings = z.strictObject({
  token: secretReference.optional(),
  /** Marks this cluster's servers. Two clusters of one project must never share it. */
  clusterName: labelValue.optional(),
  endpoint: endpoint.optional(),
  /** Clusters that give the same name share a request budget. So do those with the same token reference. */
  project: labelValue.optional(),
  /** Replace nodes that have not been Ready for five minutes. */
  repair: z.boolean().default(false),
  /** The resources that a node is assumed to reserve, until a node of its type and class has reported its own. */
  reserve: z
    .strictObject({
      cpu: quantity.default('100m'),
      memory: quantity.default('100Mi'),
      'ephemeral-storage': quantity.default('0'),
    })
    .prefault({}),
  /** Keep new nodes for the pods that they were bought for, by a taint and a toleration. It patches pods. */
  steerPods: z.boolean().default(false),
  /** Keep a node that could go until its paid hour is nearly over. */
  keepPaidHour: z.boolean().default(true),
  /** `Ignore` buys no node for a preferred affinity or a `ScheduleAnyway` spread. */
  preferencePolicy: z.enum(['Respect', 'Ignore']).default('Respect'),
  /** The most that the cluster's nodes may cost in an hour, net, in the project's currency. */
  maxHourlyPrice: z.number().positive().optional(),
});
export type HetznerSettings = z.infer<typeof hetznerSettings>;

/** What `outboard run` takes from the environment, where the file is silent. */
export function hetznerFromEnvironment(env: NodeJS.ProcessEnv): z.input<typeof hetznerSettings> {
  return {
    ...(env.HCLOUD_TOKEN && { token: { env: 'HCLOUD_TOKEN' } }),
    ...(env.HCLOUD_ENDPOINT && { endpoint: env.HCLOUD_ENDPOINT }),
    ...(env.PREFERENCE_POLICY === 'Ignore' && { preferencePolicy: 'Ignore' }),
    // Other tools use this variable too, so without a token an invalid value is ignored.
    ...(env.CLUSTER_NAME && (env.HCLOUD_TOKEN || labelValue.safeParse(env.CLUSTER_NAME).success)
      ? { clusterName: env.CLUSTER_NAME }
      : {}),
  };
}

declare module '../../shared/index.ts' {
  interface OperatorSettings {
    hetzner: HetznerSettings;
  }
}

/** Two tokens may lead to one project, so only different `project` names prove that they do not. */
export function sharedServers(
  a: HetznerSettings,
  b: HetznerSettings,
  otherCluster: string,
): SettingsProblem | undefined {
  const sameProject = !a.project || !b.project || a.project === b.project;
  if (!a.clusterName || a.clusterName !== b.clusterName || !sameProject) return undefined;
  return {
    field: 'clusterName',
    problem: `cluster ${otherCluster} has the same one, so each would delete the other's servers; change one, or give each its own hetzner.project`,
  };
}
