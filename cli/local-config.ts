import { resolve } from 'node:path';
import { declarations } from '../functions/declarations.ts';
import { checkClusterName } from '../shared/config/fields.ts';
import { hetznerFromEnvironment } from '../shared/config/hetzner.ts';
import { instanceHaFromEnvironment } from '../shared/config/instanceha.ts';
import { CONFIG_FILE, loadConfig } from '../shared/config/load.ts';
import { settingsOf } from '../shared/config/lookup.ts';
import { clusterSettingsSchema, type ClusterSettings, type Config } from '../shared/config/schema.ts';
import { describeIssues, InputError } from '../shared/errors.ts';

export interface LocalConfig {
  cluster: string;
  settings: ClusterSettings;
  /** With this cluster alone. */
  config: Config;
  /** The full path of the settings file, if it has a section for this cluster. */
  file?: string;
}

/** The settings for a command that works on the kubeconfig's cluster. No file is needed. */
export function localConfig(options: { config?: string; cluster?: string }): LocalConfig {
  const config = loadConfig(options.config, declarations);
  const names = Object.keys(config.clusters);
  const choices = `one of ${names.join(', ')}`;
  if (options.cluster === undefined && names.length > 1)
    throw new InputError(`the settings name several clusters; pass --cluster with ${choices}`);
  const cluster = checkClusterName(options.cluster ?? names[0] ?? 'local');
  const written = settingsOf(config, cluster);
  if (!written && names.length > 0)
    throw new InputError(`the settings have no cluster "${cluster}"; name ${choices}`);

  const hetzner = { ...hetznerFromEnvironment(process.env), ...written?.hetzner };
  const instanceha = { ...instanceHaFromEnvironment(process.env), ...written?.instanceha };
  const parsed = clusterSettingsSchema.safeParse({ ...written, hetzner, instanceha });
  if (!parsed.success) throw new InputError(`in the environment: ${describeIssues(parsed.error)}`);
  return {
    cluster,
    settings: parsed.data,
    config: { ...config, clusters: { [cluster]: parsed.data } },
    file: written && resolve(options.config ?? CONFIG_FILE),
  };
}
