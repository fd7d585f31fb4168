import { join } from 'node:path';
import { builtInNamed } from '../../functions/built-in.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { withOperators } from '../../shared/operator/assemble.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';
import { InputError } from '../../shared/util/errors.ts';
import { checkCredentials, checkOperators } from '../project/check.ts';
import { findProject } from '../project/find.ts';
import { loadProject } from '../project/load.ts';

/** A `serverless.yml` from the first release names this path. */
const MOVED_HANDLERS: Record<string, string> = {
  'shared/aws/heartbeat-handler.handler': 'functions/heartbeat/handler.handler',
};

/** What a stage is deployed from: a clone of Outboard, or a project that depends on it. */
export interface Installation {
  /** The project's name. A clone has none. */
  project?: string;
  descriptors: readonly OperatorDescriptor[];
  /** The source of a module that exports the function's `handler`. `path` is as `serverless.yml` writes one. */
  entryOf(functionName: string, path: string | undefined): string;
}

export async function installationIn(folder: string): Promise<Installation> {
  const reexport = (module: string): string => `export { handler } from ${JSON.stringify(module)};`;
  const fromFile = (path: string): string =>
    reexport(join(folder, (MOVED_HANDLERS[path] ?? path).replace(/\.handler$/, '.ts')));
  const project = findProject(folder);
  if (!project) {
    checkOperators(descriptors);
    return {
      descriptors,
      entryOf(name, path) {
        if (path) return fromFile(path);
        throw new InputError(
          `serverless.yml does not list ${name}; add it under "functions", with its handler`,
        );
      },
    };
  }

  const { operators, builtIn, sources } = await loadProject(project);
  const stock = builtInNamed(builtIn);
  const all = withOperators(stock, operators);
  checkOperators(all);
  checkCredentials(sources, all);
  const ours = [
    HEARTBEAT_FUNCTION,
    ...stock.flatMap(({ declarations }) => declarations.map(({ name }) => name)),
  ];
  return {
    project: project.name,
    descriptors: all,
    entryOf(name, path) {
      if (path) return fromFile(path);
      if (ours.includes(name)) return reexport(`outboard/handlers/${name}`);
      return [
        "import { lambdaHandlerNamed } from 'outboard/lambda';",
        `import { operators } from ${JSON.stringify(project.entry)};`,
        `export const handler = lambdaHandlerNamed(${JSON.stringify(name)}, operators);`,
      ].join('\n');
    },
  };
}
