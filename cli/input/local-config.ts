import { resolve } from 'node:path';
import { descriptors as installed } from '../../functions/descriptors.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE, loadConfig } from '../../shared/config/load.ts';
import { sectionOf, settingsOf } from '../../shared/config/lookup.ts';
import { clusterSchemaOf, type ClusterSettings, type Config } from '../../shared/config/schema.ts';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { isJsonObject } from '../../shared/util/json.ts';

export interface LocalConfig {
  cluster: string;
  settings: ClusterSettings;
  /** With this cluster alone. */
  config: Config;
  /** The full path of the settings file, if it has a section for this cluster. */
  file?: string;
  /** The `clusterUid` of each other cluster in that file. */
  others?: Record<string, string | undefined>;
}

/** The settings for a command that works on the kubeconfig's cluster. No file is needed. */
export function localConfig(
  options: { config?: string; cluster?: string },
  descriptors = installed,
  { unnamed = 'the only one' }: { unnamed?: 'the only one' | 'defaults' } = {},
): LocalConfig {
  const whole = loadConfig(options.config, descriptors);
  const config = unnamed === 'defaults' && options.cluster === undefined ? { ...whole, clusters: {} } : whole;
  const names = Object.keys(config.clusters);
  const choices = `one of ${names.join(', ')}`;
  if (options.cluster === undefined && names.length > 1)
    throw new InputError(`the settings name several clusters; pass --cluster with ${choices}`);
  const cluster = checkClusterName(options.cluster ?? names[0] ?? 'local');
  const written = settingsOf(config, cluster);
  if (!written && names.length > 0)
    throw new InputError(`the settings have no cluster "${cluster}"; name ${choices}`);

  const sections = descriptors.flatMap(({ name, settings }) => {
    const own = written && sectionOf(written, name);
    return settings?.fromEnvironment
      ? [[name, { ...settings.fromEnvironment(process.env), ...(isJsonObject(own) && own) }]]
      : [];
  });
  const parsed = clusterSchemaOf(descriptors).safeParse({ ...written, ...Object.fromEntries(sections) });
  if (!parsed.success) throw new InputError(`in the environment: ${describeIssues(parsed.error)}`);
  return {
    cluster,
    settings: parsed.data,
    config: { ...config, clusters: { [cluster]: parsed.data } },
    file: written && resolve(options.config ?? CONFIG_FILE),
    others: Object.fromEntries(
      names.filter((name) => name !== cluster).map((name) => [name, config.clusters[name]?.clusterUid]),
    ),
  };
}
