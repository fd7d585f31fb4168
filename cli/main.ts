#!/usr/bin/env node
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { findProject, type Project } from '../infra/project/find.ts';
import { InputError } from '../shared/util/errors.ts';
import { exitWith } from './output/exit.ts';

/** These write a project's files, so they must work while those do not compile. */
const NEED_NO_OPERATORS = ['init', 'import'];

/** A project's operators import its own copy of Outboard, so that copy has to run them. */
function commandOf({ entry, folder }: Project): string {
  try {
    return pathToFileURL(createRequire(entry).resolve('outboard/cli')).href;
  } catch (cause) {
    throw new InputError(`the project in ${folder} has not installed Outboard; run \`npm install\``, {
      cause,
    });
  }
}

try {
  const project = NEED_NO_OPERATORS.includes(process.argv[2] ?? '') ? undefined : findProject();
  if (!project) await import('./program.ts');
  else await ((await import(commandOf(project))) as typeof import('./with-operators.ts')).runProject(project);
} catch (error) {
  exitWith(error);
}
