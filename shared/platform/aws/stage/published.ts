import { createHash } from 'node:crypto';
import type { Config } from '../../../config/schema.ts';
import { OutboardError } from '../../../util/errors.ts';
import { canonical, isJsonObject, parseJson } from '../../../util/json.ts';

/** The object in the settings bucket that holds `outboard.yaml`, checked and with its defaults. */
export const SETTINGS_KEY = 'settings.json';
/** A function asks for newer settings before an invocation, if its copy is older than this. */
export const SETTINGS_FRESH_MS = 10_000;
const PUBLISHED_VERSION = 1;

export const settingsDigest = (settings: unknown): string =>
  createHash('sha256')
    .update(JSON.stringify(canonical(settings)))
    .digest('hex')
    .slice(0, 16);

export const publishedText = (config: Config): string =>
  JSON.stringify({ version: PUBLISHED_VERSION, digest: settingsDigest(config), config });

/** Functions do not carry the schemas. The digest shows that the settings are those which `publish` checked. */
export function readPublished(text: string): { config: Config; digest: string } {
  const value = parseJson(text);
  const refuse = (problem: string) => new OutboardError(`the published settings ${problem}`);
  if (!isJsonObject(value) || !isJsonObject(value.config)) throw refuse('are damaged');
  if (value.version !== PUBLISHED_VERSION) throw refuse('come from a newer release');
  const digest = settingsDigest(value.config);
  if (value.digest !== digest) throw refuse('were edited by hand');
  return { config: value.config as Config, digest };
}
