import { withDocsPath } from '../../infra/project/package-root.ts';
import { InputError, messageOf } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';

export function exitWith(error: unknown): never {
  console.error(
    process.env.OUTBOARD_DEBUG ? error : `outboard: ${printable(withDocsPath(messageOf(error)))}`,
  );
  process.exit(error instanceof InputError ? 2 : 1);
}
