import { declarations } from '../../functions/declarations.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { chooseOperators, printDocuments, withExamples, withOutput, type Define } from '../input/command.ts';

/** A command that prints what the declarations generate. */
export const printsManifests =
  (
    generate: (chosen: readonly Declaration[], options: Partial<Record<string, string>>) => unknown[],
    example: string,
  ): Define =>
  (command) => {
    withOutput(withExamples(command, example), 'yaml', 'json')
      .option('--operators <names>', 'only for these operators, separated by commas')
      .action(({ operators, output, ...rest }: { operators?: string; output: string }) => {
        printDocuments(generate(chooseOperators(declarations, operators), rest), output);
      });
  };
