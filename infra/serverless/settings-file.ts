import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { CONFIG_FILE, loadConfig } from '../../shared/config/load.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import type { Packaged } from '../../shared/platform/aws/lambda/packaged.ts';
import { rulesOf } from '../manifests/rbac.ts';

export interface SettingsFile {
  name: string;
  config: Config;
}

/** `--param config=FILE` names another file, for a stage with settings of its own. */
export function readSettingsFile(params: readonly string[] = []): SettingsFile {
  const named = params.find((each) => each.startsWith('config='))?.slice('config='.length);
  return { name: named ?? CONFIG_FILE, config: loadConfig(named, descriptors) };
}

/** The events in `events/samples` come from a cluster named `sample`, which has every function turned on. */
function sampleSettings(): ClusterSettings {
  const sections = declarations.flatMap(({ feature }) => {
    const [operator, field] = feature?.split('.') ?? [];
    return operator && field ? [[operator, { [field]: true }] as const] : [];
  });
  return clusterSettingsSchema.parse(Object.fromEntries(sections));
}

export const packagedFrom = ({ config }: SettingsFile, local: boolean): Packaged => ({
  config: {
    ...config,
    clusters: local ? { sample: sampleSettings(), ...config.clusters } : {},
  },
  clusterDefaults: clusterSettingsSchema.parse({}),
  metrics: Object.fromEntries(
    descriptors.flatMap((each) =>
      each.declarations.map(({ name }) => [name, each.monitoring?.metrics ?? {}]),
    ),
  ),
  rules: Object.fromEntries(declarations.map((each) => [each.name, rulesOf(each)])),
  local,
});
