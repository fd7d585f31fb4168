import { relative } from 'node:path';
import { transformSync } from 'esbuild';
import { sectionOf } from '../../shared/config/lookup.ts';
import { clusterSchemaOf } from '../../shared/config/schema.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { HEARTBEAT_FUNCTION } from '../../shared/platform/aws/stage/names.ts';
import { groupBy } from '../../shared/util/collections.ts';
import { InputError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { crdsOf } from '../manifests/crds.ts';
import { logicalId } from '../stack/cloudformation.ts';

// Mistakes in an operator that would otherwise show only after a deploy.

const NAME = /^[a-zA-Z][a-zA-Z0-9-]*$/;

export function checkOperators(descriptors: readonly OperatorDescriptor[]): void {
  const declarations = descriptors.flatMap((each) => each.declarations);
  const names = [HEARTBEAT_FUNCTION, ...declarations.map(({ name }) => name)];
  const sweeps = declarations.flatMap((each) => each.sweeps.map(({ name }) => name));
  const invalid = [...names, ...sweeps].find((name) => !NAME.test(name));
  if (invalid !== undefined)
    throw new InputError(`"${invalid}" cannot name a function or a sweep; use letters, digits and dashes`);
  const [twins] = [...groupBy(names, (name) => logicalId(name)).values()].filter(({ length }) => length > 1);
  if (twins)
    throw new InputError(`the functions "${twins.join('" and "')}" would have one name on AWS; rename yours`);
  crdsOf(declarations);
  descriptors.forEach(checkOnboarding);
}

/** `cluster add` would write a reference that the settings then drop or refuse. */
function checkOnboarding(descriptor: OperatorDescriptor): void {
  const { name, onboarding, settings } = descriptor;
  for (const { field } of onboarding?.credentials ?? []) {
    const { data } = clusterSchemaOf([descriptor]).safeParse({ [name]: { [field]: { ssm: field } } });
    if (!settings || !data || !(field in Object(sectionOf(data, name))))
      throw new InputError(
        `the credential "${field}" of ${name} is not in its settings; add it there, as a secretReference`,
      );
  }
}

const ASKS_BY_NAME = /\bcredential(?::|\()"([^"]+)"/g;
const ASKS_BY_REFERENCE = /\bcredential(?::|\()\{(ssm|secretsManager|env):"([^"]+)"/;

/** Finds credentials that the source names in so many words. One whose name is computed is refused by the pass. */
export function checkCredentials(
  sources: readonly string[],
  descriptors: readonly OperatorDescriptor[],
): void {
  const declared = descriptors.flatMap(({ declarations }) =>
    declarations.flatMap(({ credentials = {} }) => Object.keys(credentials)),
  );
  for (const path of sources.filter((each) => /\.[cm]?[jt]s$/.test(each))) {
    const { code } = transformSync(readTextFile(path), { loader: 'ts', minifyWhitespace: true });
    const [, store, place] = ASKS_BY_REFERENCE.exec(code) ?? [];
    const asked = [...code.matchAll(ASKS_BY_NAME)].map(([, name = '']) => name);
    const unknown = store ? `{ ${store}: ${place} }` : asked.find((name) => !declared.includes(name));
    if (unknown !== undefined)
      throw new InputError(
        `${relative('.', path)}: the credential ${unknown} is not declared, so no role may read it; ` +
          `add \`credentials: { ${store ? 'NAME' : unknown}: 'what it is' }\` to the declaration, and ask for it by that name`,
      );
  }
}
