import type { ClusterSettings, Config } from '../../../config/schema.ts';
import { messageOf, OutboardError } from '../../../util/errors.ts';
import { isJsonObject } from '../../../util/json.ts';
import type { Log, Metrics } from '../../../util/telemetry.ts';
import { isMissing, type Deployment } from '../stage/deployment.ts';
import { readPublished, SETTINGS_FRESH_MS, SETTINGS_KEY } from '../stage/published.ts';
import type { SettingsBucket, Stored } from '../stage/settings-bucket.ts';
import type { Packaged } from './packaged.ts';

/** With a good copy at hand, a slow S3 must not use up the invocation. */
const REFRESH_TIMEOUT_MS = 2000;
const READ_TIMEOUT_MS = 10_000;

interface Surroundings extends Pick<Packaged, 'config' | 'clusterDefaults' | 'local'> {
  deployment: Deployment;
  log: Log;
  metrics: Metrics;
}

/** A function's copy of the published settings. It keeps the last good copy when it cannot read a newer one. */
export class PublishedSettings {
  /** It has no cluster until `loaded` is true. */
  config: Config;
  loaded: boolean;
  digest = '';
  /** Why the last read failed, if it did. */
  problem: string | undefined;
  /** Whether that was because the settings are missing or damaged, and not because of S3. */
  needsPublishing = false;
  readonly #around: Surroundings;
  #bucket: SettingsBucket | undefined;
  #stored: Stored | undefined;
  #askedAt = -Infinity;

  constructor(around: Surroundings) {
    this.#around = around;
    this.config = around.config;
    this.loaded = around.local;
  }

  /** It never throws. With `force` it asks S3 even if the copy is fresh. */
  async refresh({ force = false } = {}): Promise<void> {
    const fresh = this.loaded && Math.abs(Date.now() - this.#askedAt) < SETTINGS_FRESH_MS;
    if (fresh && (!force || this.problem)) return;
    await this.reread(this.loaded ? REFRESH_TIMEOUT_MS : READ_TIMEOUT_MS);
  }

  /** Asks S3 even if it has just failed. It never throws. */
  async reread(timeoutMs = READ_TIMEOUT_MS): Promise<void> {
    const { local, log, metrics } = this.#around;
    if (local) return;
    this.#askedAt = Date.now();
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      await this.#read(signal);
      this.problem = undefined;
    } catch (error) {
      this.needsPublishing = error instanceof OutboardError || isMissing(error);
      this.problem = signal.aborted
        ? `S3 did not answer within ${timeoutMs / 1000} s`
        : messageOf(error) || 'S3 gave no reason';
      const meanwhile = this.loaded ? 'using the last good copy' : 'holding all work';
      log.warn(`cannot read the published settings; ${meanwhile}`, { error: this.problem });
      metrics.count('outboard_settings_failures_total');
    }
  }

  async #read(signal: AbortSignal): Promise<void> {
    const { deployment, clusterDefaults, config: packaged } = this.#around;
    this.#bucket ??= new (await import('../stage/settings-bucket.ts')).SettingsBucket(deployment);
    const stored = await this.#bucket.read(SETTINGS_KEY, this.#stored, signal);
    if (stored === this.#stored) return;
    const { config, digest } = readPublished(stored.text);
    // During a deploy, new code reads what the last release published, which lacks the new settings.
    const clusters = Object.entries(config.clusters).map(
      ([name, given]) => [name, withDefaults(given, clusterDefaults) as ClusterSettings] as const,
    );
    this.config = { ...packaged, clusters: Object.fromEntries(clusters) };
    this.digest = digest;
    this.loaded = true;
    this.#stored = stored;
  }
}

function withDefaults(given: unknown, defaults: unknown): unknown {
  if (!isJsonObject(given) || !isJsonObject(defaults)) return given === undefined ? defaults : given;
  const filled = Object.entries(defaults).map(([key, value]) => [key, withDefaults(given[key], value)]);
  return { ...given, ...Object.fromEntries(filled) };
}
