import { existsSync } from 'node:fs';
import { declarations } from '../functions/declarations.ts';
import type { Packaged } from '../shared/aws/packaged.ts';
import { CONFIG_FILE, loadConfig } from '../shared/config/load.ts';
import type { Config } from '../shared/config/schema.ts';
import { parseYaml, readTextFile } from '../shared/files.ts';
import { isFields, type Fields } from '../shared/json.ts';
import { merged, rightsOf } from './rbac.ts';
import { settingsDigest } from './stack/settings.ts';

export interface SettingsFile {
  name: string;
  /** As written, before defaults and transforms: a function parses it again. */
  content: Fields;
  config: Config;
}

/** `--param config=FILE` names another file, for a stage with settings of its own. */
export function readSettingsFile(params: readonly string[] = []): SettingsFile {
  const named = params.find((each) => each.startsWith('config='))?.slice('config='.length);
  const name = named ?? CONFIG_FILE;
  const config = loadConfig(named, declarations);
  const content = existsSync(name) ? parseYaml(readTextFile(name), name)[0]?.value : undefined;
  return { name, content: isFields(content) ? content : {}, config };
}

export const packagedFrom = ({ content, config }: SettingsFile, local: boolean): Packaged => ({
  // The events in `events/samples` come from a cluster named `sample`.
  settings: local
    ? { ...content, clusters: { sample: {}, ...(content.clusters as Fields | null) } }
    : content,
  settingsDigest: settingsDigest(config),
  rights: Object.fromEntries(declarations.map((each) => [each.name, merged(rightsOf(each))])),
  local,
});
