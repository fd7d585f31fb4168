import type { Pattern } from '../../events/pattern.ts';
import type { SecretReference } from '../../shared/config/fields.ts';
import {
  kubeconfigOf,
  modeOf,
  referencesIn,
  sectionOf,
  sweepIntervalMs,
} from '../../shared/config/lookup.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import { patternOf } from '../../shared/dispatch/watches.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Monitoring, OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { HEARTBEAT_PATTERN, SILENCE_SWEEP } from '../../shared/platform/aws/stage/heartbeats.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';

/** One Lambda function of a stage, with all that its resources are made from. */
export interface Deployed {
  name: string;
  description: string;
  timeoutSeconds: number;
  memoryMb: number;
  pattern: Pattern;
  sweeps: { name: string; everyMs: number }[];
  /** Those that its role may read. */
  credentials: SecretReference[];
  /** The heartbeat function has none. */
  declaration?: Declaration;
  descriptor?: OperatorDescriptor;
}

const HEARTBEAT: Deployed = {
  name: HEARTBEAT_FUNCTION,
  description: "Notes each forwarder's last heartbeat, and counts the silent ones.",
  timeoutSeconds: 30,
  memoryMb: 256,
  pattern: HEARTBEAT_PATTERN,
  sweeps: [SILENCE_SWEEP],
  credentials: [],
};

export const clustersUsing = (config: Config, family: string): [string, ClusterSettings][] =>
  Object.entries(config.clusters).filter(([, settings]) => modeOf(settings, family) !== 'off');

/** Those of the operators that some cluster uses or `aws.operators` names; with neither, all. */
export function deployedFunctions(config: Config, descriptors: readonly OperatorDescriptor[]): Deployed[] {
  const named = config.aws.operators;
  const all = !named && Object.keys(config.clusters).length === 0;
  const used = descriptors.filter(
    ({ name }) => all || named?.includes(name) || clustersUsing(config, name).length > 0,
  );
  const operators = used.flatMap((descriptor) =>
    descriptor.declarations.map((declaration): Deployed => {
      const { name, description, timeoutSeconds, memoryMb, family, sweeps } = declaration;
      return {
        name,
        description,
        timeoutSeconds,
        memoryMb,
        pattern: patternOf(declaration),
        sweeps: sweeps.map((sweep) => ({ name: sweep.name, everyMs: sweepIntervalMs(config, sweep) })),
        credentials: clustersUsing(config, family).flatMap(([, settings]) => credentialsOf(settings, family)),
        declaration,
        descriptor,
      };
    }),
  );
  return [...operators, HEARTBEAT];
}

/** The operator's way into the cluster, and every secret reference in its own section. */
export const credentialsOf = (settings: ClusterSettings, family: string): SecretReference[] =>
  referencesIn([kubeconfigOf(settings, family) ?? settings.eks, sectionOf(settings, family)]);

/** What the deployed operators add to the alarms and the dashboard. */
export const monitoringOf = (functions: readonly Deployed[]): Monitoring[] =>
  [...new Set(functions.map(({ descriptor }) => descriptor))].flatMap((each) => each?.monitoring ?? []);
