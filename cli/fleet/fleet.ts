import type { Command } from 'commander';
import { declarations } from '../../functions/declarations.ts';
import { deployedFunctions, type Deployed } from '../../infra/stack/functions.ts';
import { Deployment, type StageChoice } from '../../shared/aws/deployment.ts';
import { SILENT_AFTER_MS, type Heartbeat } from '../../shared/aws/heartbeats.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { loadConfig } from '../../shared/config/load.ts';
import type { Config } from '../../shared/config/schema.ts';
import { InputError } from '../../shared/errors.ts';
import { withConfig, withOutput } from '../command.ts';
import { withStage } from '../stage.ts';

export interface FleetOptions extends StageChoice {
  config?: string;
  cluster?: string;
  output: string;
}

/** A deployed stage, and what the settings say should be in it. */
export interface Fleet {
  deployment: Deployment;
  config: Config;
  functions: Deployed[];
  /** Those asked about. Empty where there are no settings and no `--cluster`. */
  clusters: string[];
}

export const withFleetOptions = (command: Command): Command =>
  withOutput(withConfig(withStage(command)), 'text', 'json').option('--cluster <name>', 'only this cluster');

export function fleetOf(options: FleetOptions): Fleet {
  const config = loadConfig(options.config, declarations);
  const known = Object.keys(config.clusters);
  const { cluster } = options;
  if (cluster !== undefined && known.length > 0 && !known.includes(cluster)) {
    throw new InputError(`the settings have no cluster "${cluster}"; choose from ${known.join(', ')}`);
  }
  return {
    deployment: new Deployment(options),
    config,
    functions: deployedFunctions(config, declarations),
    clusters: cluster === undefined ? known : [checkClusterName(cluster)],
  };
}

export type ForwarderState = 'live' | 'not watching' | 'silent' | 'never heard';

export function forwarderState(heartbeat: Heartbeat | undefined, nowMs: number): ForwarderState {
  if (!heartbeat) return 'never heard';
  if (nowMs - heartbeat.at > SILENT_AFTER_MS) return 'silent';
  return heartbeat.ready ? 'live' : 'not watching';
}
