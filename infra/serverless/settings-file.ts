import { CONFIG_FILE, loadConfig } from '../../shared/config/load.ts';
import { clusterSchemaOf, type ClusterSettings, type Config } from '../../shared/config/schema.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import type { Packaged } from '../../shared/platform/aws/lambda/packaged.ts';
import { rulesOf } from '../manifests/rbac.ts';

export interface SettingsFile {
  name: string;
  config: Config;
  descriptors: readonly OperatorDescriptor[];
}

/** `--param config=FILE` names another file, for a stage with settings of its own. */
export function readSettingsFile(
  descriptors: readonly OperatorDescriptor[],
  params: readonly string[] = [],
): SettingsFile {
  const named = params.find((each) => each.startsWith('config='))?.slice('config='.length);
  return { name: named ?? CONFIG_FILE, config: loadConfig(named, descriptors), descriptors };
}

/** The events in `events/samples` come from a cluster named `sample`, which has every function turned on. */
function sampleSettings(descriptors: readonly OperatorDescriptor[]): ClusterSettings {
  const sections = descriptors
    .flatMap((each) => each.declarations)
    .flatMap(({ feature }) => {
      const [operator, field] = feature?.split('.') ?? [];
      return operator && field ? [[operator, { [field]: true }] as const] : [];
    });
  return clusterSchemaOf(descriptors).parse(Object.fromEntries(sections));
}

export const packagedFrom = ({ config, descriptors }: SettingsFile, local: boolean): Packaged => ({
  config: {
    ...config,
    clusters: local ? { sample: sampleSettings(descriptors), ...config.clusters } : {},
  },
  clusterDefaults: clusterSchemaOf(descriptors).parse({}),
  metrics: Object.fromEntries(
    descriptors.flatMap((each) =>
      each.declarations.map(({ name }) => [name, each.monitoring?.metrics ?? {}]),
    ),
  ),
  rules: Object.fromEntries(
    descriptors.flatMap((each) => each.declarations).map((each) => [each.name, rulesOf(each)]),
  ),
  local,
});
