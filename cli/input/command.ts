import { Option, type Command } from 'commander';
import { stringify } from 'yaml';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText } from '../../shared/util/text.ts';

export const EXIT = { failure: 1, badInput: 2, differences: 3 };

/** What each file in `commands/` exports. */
export type Define = (command: Command) => void;

export const withExamples = (command: Command, ...examples: string[]): Command =>
  command.addHelpText('after', `\nExample:\n${examples.map((example) => `  ${example}`).join('\n')}`);

export const withKubeconfig = (command: Command): Command =>
  command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context to use');

export const withConfig = (command: Command): Command =>
  command.option('--config <file>', 'the settings file (default: outboard.yaml, if there is one)');

export const withOutput = (command: Command, ...formats: [string, ...string[]]): Command =>
  command.addOption(
    new Option('-o, --output <format>', 'the output format').choices(formats).default(formats[0]),
  );

/** Fires on Ctrl-C or SIGTERM. A second one ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const stop = (): void => {
    // npm passes on the signal that the terminal has already sent us.
    if (firstAt && Date.now() - firstAt > 500) process.exit(130);
    firstAt ||= Date.now();
    controller.abort();
  };
  process.on('SIGINT', stop).on('SIGTERM', stop).on('SIGHUP', stop);
  return controller.signal;
}

export function printDocuments(documents: readonly unknown[], format: string): void {
  const yaml = documents.map((document) =>
    stringify(document, { aliasDuplicateObjects: false, version: '1.1' }),
  );
  const list = { apiVersion: 'v1', kind: 'List', items: documents };
  process.stdout.write(format === 'json' ? `${jsonText(list)}\n` : yaml.join('---\n'));
}

/** Narrows a list of declarations to the operators named in a comma-separated flag. */
export function chooseOperators<T extends { family: string }>(
  all: readonly T[],
  names: string | undefined,
): T[] {
  const families = [...new Set(all.map(({ family }) => family))];
  const chosen = names?.split(',').map((name) => name.trim()) ?? families;
  const unknown = chosen.find((name) => !families.includes(name));
  if (unknown !== undefined)
    throw new InputError(`there is no operator "${unknown}"; choose from ${families.join(', ')}`);
  return all.filter(({ family }) => chosen.includes(family));
}
