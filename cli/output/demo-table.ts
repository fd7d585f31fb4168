import { declarations } from '../../functions/declarations.ts';
import type { Admin } from '../../sandbox/control-plane/admin.ts';
import type { RunningScene } from '../../sandbox/scenes/scene.ts';
import { isKindDeclaration, type Resource } from '../../shared/operator/declaration.ts';
import { conditionOf } from '../../shared/operator/status.ts';
import { table } from './terminal.ts';

const HEADER = ['KIND', 'NAME', 'READY', 'DETAIL'];

/** Redrawn in place on a terminal. In a pipe it prints each change as a line, and the table at the end. */
export class DemoTable {
  readonly #admin: Admin;
  readonly #scenes: readonly RunningScene[];
  #shown: string[] = [];
  #printedRows = new Set<string>();

  constructor(admin: Admin, scenes: readonly RunningScene[]) {
    this.#admin = admin;
    this.#scenes = scenes;
  }

  /** Whether everything has converged. */
  async refresh(whenConverged: string): Promise<boolean> {
    const reporting = declarations
      .filter(isKindDeclaration)
      .filter(({ status }) => 'conditions' in status.shape);
    const lists = await Promise.all(reporting.map(({ kind }) => this.#admin.list(kind)));
    const rows = lists.flat().map((object) => this.#row(object));
    const awaited = (await Promise.all(this.#scenes.map(async (scene) => scene.awaited?.()))).find(Boolean);
    const converged = rows.length > 0 && !awaited && rows.every(([, , ready]) => ready === 'True');
    const footer = converged ? whenConverged : `Waiting for ${awaited ?? 'every object to be Ready'}...`;
    const lines = [...table([HEADER, ...rows]), '', footer];
    if (lines.join('\n') === this.#shown.join('\n')) return converged;

    if (process.stdout.isTTY) this.#redraw(lines);
    else if (converged) console.log(['', ...lines].join('\n'));
    else this.#printChanges(rows);
    this.#shown = lines;
    return converged;
  }

  #row(object: Resource): string[] {
    const { name, namespace, generation } = object.metadata;
    const ready = conditionOf(object, 'Ready');
    const current = ready && (ready.observedGeneration ?? generation) === generation;
    const isReady = current && ready.status === 'True';
    const detail = isReady
      ? this.#scenes.map((scene) => scene.detail?.(object)).find(Boolean)
      : ready?.reason;
    return [
      object.kind,
      namespace ? `${namespace}/${name}` : name,
      current ? ready.status : '-',
      detail ?? '',
    ];
  }

  #redraw(lines: readonly string[]): void {
    const up = this.#shown.length > 0 ? `\x1b[${this.#shown.length}F\x1b[J` : '';
    const width = (process.stdout.columns || 120) - 1;
    console.log(up + lines.map((line) => line.slice(0, width)).join('\n'));
  }

  #printChanges(rows: readonly string[][]): void {
    const lines = rows.flatMap((row) => table([row]));
    for (const line of lines) if (!this.#printedRows.has(line)) console.log(line);
    this.#printedRows = new Set(lines);
  }
}
