import { declarations } from '../functions/declarations.ts';
import type { Packaged } from '../shared/aws/packaged.ts';
import { CONFIG_FILE, loadConfig } from '../shared/config/load.ts';
import { clusterSettingsSchema, type Config } from '../shared/config/schema.ts';
import { merged, rightsOf } from './rbac.ts';
import { settingsDigest } from './stack/settings.ts';

export interface SettingsFile {
  name: string;
  config: Config;
}

/** `--param config=FILE` names another file, for a stage with settings of its own. */
export function readSettingsFile(params: readonly string[] = []): SettingsFile {
  const named = params.find((each) => each.startsWith('config='))?.slice('config='.length);
  return { name: named ?? CONFIG_FILE, config: loadConfig(named, declarations) };
}

export const packagedFrom = ({ config }: SettingsFile, local: boolean): Packaged => ({
  // The events in `events/samples` come from a cluster named `sample`.
  config: local
    ? { ...config, clusters: { sample: clusterSettingsSchema.parse({}), ...config.clusters } }
    : config,
  settingsDigest: settingsDigest(config),
  rights: Object.fromEntries(declarations.map((each) => [each.name, merged(rightsOf(each))])),
  local,
});
