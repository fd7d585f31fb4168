import type { Pattern } from '../../events/pattern.ts';
import { HEARTBEAT_PATTERN } from '../../shared/aws/heartbeats.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/aws/names.ts';
import { kubeconfigOf, modeOf, sweepIntervalMs } from '../../shared/config/lookup.ts';
import { secretReference, type SecretReference } from '../../shared/config/fields.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import { isFields, type Fields } from '../../shared/json.ts';
import type { Declaration } from '../../shared/runtime/declaration.ts';
import { patternOf } from '../../shared/runtime/watches.ts';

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
}

const HEARTBEAT: Deployed = {
  name: HEARTBEAT_FUNCTION,
  description: "Notes each forwarder's last heartbeat.",
  timeoutSeconds: 30,
  memoryMb: 256,
  pattern: HEARTBEAT_PATTERN,
  sweeps: [],
  credentials: [],
};

export const clustersUsing = (config: Config, family: string): [string, ClusterSettings][] =>
  Object.entries(config.clusters).filter(([, settings]) => modeOf(settings, family) !== 'off');

/** Those of the operators that some cluster uses; with no cluster yet, all. */
export function deployedFunctions(config: Config, declarations: readonly Declaration[]): Deployed[] {
  const noClusters = Object.keys(config.clusters).length === 0;
  const used = declarations.filter(({ family }) => noClusters || clustersUsing(config, family).length > 0);
  const operators = used.map((declaration): Deployed => {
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
    };
  });
  return [...operators, HEARTBEAT];
}

/** The way into the cluster, and every reference in the operator's own section. */
export const credentialsOf = (settings: ClusterSettings, family: string): SecretReference[] =>
  referencesIn([kubeconfigOf(settings, family), (settings as Fields)[family]]);

function referencesIn(value: unknown): SecretReference[] {
  const reference = secretReference.safeParse(value).data;
  if (reference) return [reference];
  return Array.isArray(value) || isFields(value) ? Object.values(value).flatMap(referencesIn) : [];
}
