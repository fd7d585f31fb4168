import type { SecretReference } from '../config/fields.ts';
import { referencesIn, sectionOf } from '../config/lookup.ts';
import { isCommonSetting, type ClusterSettings } from '../config/schema.ts';
import { variableFor } from '../operator/assemble.ts';
import type { Declaration } from '../operator/declaration.ts';
import { OutboardError } from '../util/errors.ts';
import { isJsonObject, sameJson } from '../util/json.ts';

/** One that declares neither may have been written before it could, and so keeps its view of every section. */
const isConfined = ({ settings, credentials }: Declaration): boolean => !!(settings ?? credentials);

/** The cluster's settings without the sections of other operators. */
export function settingsFor(declaration: Declaration, settings: ClusterSettings): ClusterSettings {
  if (!isConfined(declaration)) return settings;
  const own = Object.entries(settings).filter(([key]) => key === declaration.family || isCommonSetting(key));
  return Object.fromEntries(own) as ClusterSettings;
}

export const undeclaredCredential = (functionName: string, name: string): string =>
  `the credential "${name}" is not declared; add \`credentials: { ${name}: 'what it is' }\` to the declaration of ${functionName}`;

/** The reference behind a credential that a function asks for, by name or by reference. */
export function referenceFor(
  declaration: Declaration,
  settings: ClusterSettings,
  asked: SecretReference | string,
): SecretReference {
  const { name, family, credentials = {} } = declaration;
  const section = sectionOf(settings, family);
  if (typeof asked !== 'string') {
    if (!isConfined(declaration) || referencesIn(section).some((each) => sameJson(each, asked))) return asked;
    throw new OutboardError(
      `${JSON.stringify(asked)} is not in the settings of ${family}; name it under \`credentials\` in the declaration of ${name}, and ask for it by that name`,
    );
  }
  if (!Object.hasOwn(credentials, asked)) throw new OutboardError(undeclaredCredential(name, asked));
  const [reference] = referencesIn(isJsonObject(section) && section[asked]);
  if (reference) return reference;
  throw new OutboardError(
    `${credentials[asked]} is not set; set ${family}.${asked} in this cluster's section of outboard.yaml, or on a workstation ${variableFor(family, asked)}`,
  );
}
