import { printable } from '../../shared/util/text.ts';

/** Rows as aligned lines. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widthOf = (column: number): number =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
