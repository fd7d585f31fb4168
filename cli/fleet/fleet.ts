import type { Command } from 'commander';
import { descriptors } from '../../functions/descriptors.ts';
import { deployedFunctions, type Deployed } from '../../infra/stack/functions.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { loadConfig } from '../../shared/config/load.ts';
import { modeOf, sectionOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import type { ForwarderState } from '../../shared/inspect/views.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { SILENT_AFTER_MS, type Heartbeat } from '../../shared/platform/aws/stage/heartbeats.ts';
import { InputError } from '../../shared/util/errors.ts';
import { withConfig, withOutput } from '../input/command.ts';
import { withStage } from '../input/stage.ts';

export interface FleetOptions extends StageChoice {
  config?: string;
  cluster?: string;
  output: string;
}

/** A deployed stage, and what the settings say should be in it. */
export interface Fleet {
  deployment: Deployment;
  config: Config;
  /** The value of `--config`. */
  file?: string;
  functions: Deployed[];
  /** Those asked about. Empty where there are no settings and no `--cluster`. */
  clusters: string[];
}

export const withFleetOptions = (command: Command): Command =>
  withOutput(withConfig(withStage(command)), 'text', 'json').option('--cluster <name>', 'only this cluster');

export function fleetOf(options: Omit<FleetOptions, 'output'>): Fleet {
  const config = loadConfig(options.config, descriptors);
  const known = Object.keys(config.clusters);
  const { cluster } = options;
  if (cluster !== undefined && known.length > 0 && !known.includes(cluster)) {
    const fix = known.length > 20 ? 'see `outboard cluster list`' : `choose from ${known.join(', ')}`;
    throw new InputError(`the settings have no cluster "${cluster}"; ${fix}`);
  }
  return {
    deployment: new Deployment(options),
    config,
    file: options.config,
    functions: deployedFunctions(config, descriptors),
    clusters: cluster === undefined ? known : [checkClusterName(cluster)],
  };
}

export function forwarderState(heartbeat: Heartbeat | undefined, nowMs: number): ForwarderState {
  if (!heartbeat) return 'never heard';
  if (nowMs - heartbeat.at > SILENT_AFTER_MS) return 'silent';
  return heartbeat.ready ? 'live' : 'not watching';
}

/** What the operators add to a cluster's status. */
export const notesOf = (settings: ClusterSettings | undefined): string[] =>
  settings
    ? usedBy(settings).flatMap(({ name, reports }) => reports?.status?.(sectionOf(settings, name)) ?? [])
    : [];

export const usedBy = (settings: ClusterSettings): OperatorDescriptor[] =>
  descriptors.filter(({ name }) => modeOf(settings, name) !== 'off');
