import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { descriptors } from '../../functions/descriptors.ts';
import { sectionOf } from '../../shared/config/lookup.ts';
import { digestOf } from '../../shared/safety/driver.ts';
import { writeFileAtomically } from '../../shared/util/atomic-file.ts';
import type { LocalConfig } from '../input/local-config.ts';

/**
 * A pin protects the outside resources that an operator claims for the cluster, or else a section of the settings.
 * With neither there is no file, and the next `run` may choose another cluster.
 */
export function pinFileOf({ cluster, settings, file }: LocalConfig): string | undefined {
  const claimed = descriptors.map((each) =>
    each.settings?.claimedResources?.(sectionOf(settings, each.name)),
  );
  const subject = claimed.find(Boolean) ?? (file && ['file', file, cluster]);
  if (!subject || process.env.KUBERNETES_SERVICE_HOST) return undefined;
  const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  return join(home, 'outboard', 'pins-v1', digestOf(JSON.stringify(subject)));
}

/** The first release left an empty file on a full disk, and a power cut can leave zeros. Neither is a pin. */
export const readPin = (path: string): string | undefined =>
  (existsSync(path) && readFileSync(path, 'utf8').replaceAll('\0', '').trim()) || undefined;

/** Pins this UID if there is no pin yet. Returns the pin that stands. */
export function pinInFile(path: string, uid: string): string {
  const pinned = readPin(path);
  if (pinned) return pinned;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileAtomically(path, `${uid}\n`, { exclusive: !existsSync(path) });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  return readPin(path) ?? uid;
}
