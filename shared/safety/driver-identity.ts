import * as z from 'zod';
import { parseJson, sameJson } from '../util/json.ts';

const identitySchema = z.discriminatedUnion('type', [
  /** The cluster's name is part of it, because one cluster listed under two names would have two drivers. */
  z.object({
    type: z.literal('stage'),
    stage: z.string(),
    account: z.string(),
    region: z.string(),
    cluster: z.string(),
  }),
  /** `outboard run`, in the chart's namespace or on a host. */
  z.object({ type: z.literal('run'), namespace: z.string().optional(), host: z.string().optional() }),
  /** No Outboard may drive: one is taking over, or the cluster was removed. */
  z.object({ type: z.literal('none'), nextDriver: z.string().optional() }),
  /** Written by hand, or by a newer Outboard. */
  z.object({ type: z.literal('unknown'), name: z.string() }),
]);

/** Which Outboard drives a cluster, that is, may write to it. It stays the same over restarts. */
export type DriverIdentity = z.infer<typeof identitySchema>;

/** Do not reword these: the first release compares them, and they name field managers and Leases. */
export function describeDriver(identity: DriverIdentity): string {
  switch (identity.type) {
    case 'stage':
      return `stage ${identity.stage} (${identity.account}, ${identity.region}), as cluster ${identity.cluster}`;
    case 'run':
      return `outboard run ${identity.namespace ? `in namespace ${identity.namespace}` : `on ${identity.host}`}`;
    case 'none':
      return identity.nextDriver
        ? `nobody, while ${identity.nextDriver} takes over`
        : 'nobody, since `outboard cluster remove`';
    case 'unknown':
      return identity.name;
  }
}

export const sameDriver = (a: DriverIdentity, b: DriverIdentity): boolean => sameJson(a, b);

/** The entries of the driver record that hold an identity. */
export const identityEntries = (identity: DriverIdentity) => ({
  driver: describeDriver(identity),
  identity: JSON.stringify(identity),
});

export function readIdentity({ driver, identity }: Record<string, string>): DriverIdentity | undefined {
  if (driver === undefined) return undefined;
  const stored = identitySchema.safeParse(parseJson(identity)).data;
  // The first release writes only `driver`, so after it takes over, `identity` is that of the driver before it.
  return stored && describeDriver(stored) === driver ? stored : fromDescription(driver);
}

const DESCRIPTIONS = {
  stage: /^stage (?<stage>\S+) \((?<account>\S*), (?<region>\S+)\), as cluster (?<cluster>\S+)$/,
  run: /^outboard run (?:in namespace (?<namespace>.+)|on (?<host>.*))$/,
  none: /^nobody, (?:while (?<nextDriver>.+) takes over|since `outboard cluster remove`)$/,
};

function fromDescription(name: string): DriverIdentity {
  for (const [type, pattern] of Object.entries(DESCRIPTIONS)) {
    const match = pattern.exec(name);
    if (match) return identitySchema.parse({ type, ...match.groups });
  }
  return { type: 'unknown', name };
}
