import { createInterface } from 'node:readline/promises';
import { InputError, OutboardError } from '../../shared/util/errors.ts';

/** Returns only if the user types `expected`. */
export async function confirm(question: string, expected: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new InputError('nothing was changed; with no terminal to ask at, pass --yes');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} Type ${expected} to go on: `).catch(() => '');
  terminal.close();
  if (answer.trim() !== expected) throw new OutboardError('nothing was changed');
}
