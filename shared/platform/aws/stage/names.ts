import { createHash } from 'node:crypto';
import { InputError } from '../../../util/errors.ts';

export const DEFAULT_STAGE = 'dev';
export const DEFAULT_REGION = 'us-east-1';
export const HEARTBEAT_FUNCTION = 'heartbeat';

/** IAM and EventBridge take 64 characters. A digest keeps two long names apart. */
const fit = (name: string): string =>
  name.length <= 64
    ? name
    : `${name.slice(0, 55)}-${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;

/** What everything in one stage is called. The template, the functions and the CLI all take it from here. */
export function namesOf(stage: string, region: string) {
  // With dashes, stage "a" could make a name that belongs to stage "a-b".
  if (!/^[a-z0-9]{1,12}$/.test(stage)) {
    throw new InputError(`stage "${stage}" is not valid: use 1 to 12 lower-case letters and digits`);
  }
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) {
    throw new InputError(`"${region}" is not an AWS region; pass one such as --region eu-central-1`);
  }
  const prefix = `outboard-${stage}`;
  return {
    stage,
    region,
    partition: region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws',
    stack: prefix,
    table: prefix,
    bus: prefix,
    archive: prefix,
    topic: `${prefix}-alarms`,
    metricNamespace: `Outboard/${stage}`,
    /** Pauses are SSM parameters below this path. Every function may read them. */
    pausePath: `/outboard/${stage}/pauses`,
    /** Each cluster's credentials are stored below this path, in a folder with its name. */
    credentialPath: `/outboard/${stage}/clusters`,
    function: (name: string) => `${prefix}-${name}`,
    queue: (name: string) => `${prefix}-${name}`,
    deadLetterQueue: (name: string) => `${prefix}-${name}-dead`,
    rule: (name: string, sweep?: string) => fit([prefix, name, sweep].filter(Boolean).join('-')),
    alarm: (name: string) => `${prefix}-${name}`,
    // Dashboards, IAM and S3 have one namespace for all regions.
    dashboard: `${prefix}-${region}`,
    role: (name: string) => fit(`${prefix}-${region}-${name}`),
    /** A forwarder's role, or its user, in the stage's stack. */
    forwarder: (cluster: string) => fit(`${prefix}-${region}-forwarder-${cluster}`),
    /** A cluster's own stack, and the role or user in it. The other name lets a cluster move with no gap. */
    clusterStack: (cluster: string) => fit(`${prefix}-${region}-cluster-${cluster}`),
    settingsBucket: (account: string) => `${prefix}-settings-${account}-${region}`,
    recordingsBucket: (account: string) => `${prefix}-recordings-${account}-${region}`,
  };
}
export type Names = ReturnType<typeof namesOf>;
