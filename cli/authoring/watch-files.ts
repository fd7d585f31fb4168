import { watch, type FSWatcher } from 'node:fs';
import { dirname } from 'node:path';

/** An editor saves in several steps. */
const SETTLE_MS = 60;

/** Calls back after a source or settings file is saved. It watches folders, because editors replace a file to save it. */
export class SourceWatcher {
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #changed: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  add(files: readonly string[]): void {
    for (const folder of new Set(files.map(dirname))) {
      if (this.#watchers.has(folder)) continue;
      const watcher = watch(folder, (_, name) => {
        if (!/^[^.#].*\.([cm]?[jt]s|json|ya?ml)$/.test(name ?? '')) return;
        clearTimeout(this.#timer);
        this.#timer = setTimeout(this.#changed, SETTLE_MS);
      });
      this.#watchers.set(
        folder,
        watcher.on('error', () => this.#watchers.delete(folder)),
      );
    }
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers.values()) watcher.close();
  }
}
