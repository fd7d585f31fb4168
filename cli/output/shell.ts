import { dirname, relative, resolve } from 'node:path';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { printable } from '../../shared/util/text.ts';

/** One thing that is left to do, and the commands that do it. */
export interface Step {
  title: string;
  commands: string[];
}

export const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** A shell command, in which every value put in stays one word. A list gives several words, or none. */
export const sh = (text: TemplateStringsArray, ...values: (string | readonly string[])[]): string =>
  text
    .map((piece, index) => piece + [values[index] ?? []].flat().map(quoted).join(' '))
    .reduce((line, piece) => (line.endsWith(' ') ? line.trimEnd() + piece : line + piece))
    .trimEnd();

/** Points a printed command at the same cluster, whatever the current context is by then. */
export const kubeFlags = ({ kubeconfig, context }: KubeconfigChoice, contextFlag = '--context'): string[] => [
  ...(kubeconfig ? ['--kubeconfig', kubeconfig] : []),
  ...(context ? [contextFlag, context] : []),
];

/** The shorter way to write a path. */
export function nearby(path: string): string {
  const near = relative('.', path);
  return near.startsWith('..') ? resolve(path) : `./${near}`;
}

/** As a shell script, so that the whole of it can be pasted. It stops at the first error, in a subshell. */
export function printSteps(notes: readonly string[], steps: readonly Step[]): void {
  const blocks = steps.map(({ title, commands }, index) => ['', `# ${index + 1}. ${title}`, ...commands]);
  console.log(
    [
      ...notes.map((note) => `# ${note}`),
      ...(steps.length > 0 ? ['(', 'set -euo pipefail', ...blocks.flat(), ')'] : []),
    ]
      .map(printable)
      .join('\n'),
  );
}

/** The line that points another terminal at a sandbox. */
export function exportLine(
  sandbox: { kubeconfig: string; kubectlPath: string },
  more: Record<string, string> = {},
) {
  const variables = Object.entries(more).map(([name, value]) => ` ${name}=${quoted(value)}`);
  const folder = quoted(dirname(sandbox.kubectlPath));
  return `export KUBECONFIG=${quoted(sandbox.kubeconfig)} PATH=${folder}:"$PATH"${variables.join('')}`;
}
