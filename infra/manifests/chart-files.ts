import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { declarations } from '../../functions/declarations.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { groupBy } from '../../shared/util/collections.ts';
import { crdsForChart, yamlOf } from './custom-values.ts';
import { ELECTION_RULES, featuresOf, forwarderRules, merged, OWN_STATE_RULES, rulesOf } from './rbac.ts';

export const GENERATED = fileURLToPath(new URL('../chart/generated', import.meta.url));

const HEADER = '# Generated from the declarations by `npm run chart`. Do not edit.\n';

const rulesUnder = (own: readonly Declaration[], feature?: string) =>
  merged(own.flatMap(rulesOf).filter((rule) => rule.feature === feature));

const functionsUnder = (own: readonly Declaration[], feature?: string) =>
  own.filter((each) => each.feature === feature);

/** What the chart's templates read, by path below `generated/`. */
export function chartFiles(all: readonly Declaration[]): Record<string, string> {
  const families = [...new Set(all.map(({ family }) => family))].map(
    (family) => [family, all.filter((each) => each.family === family)] as const,
  );
  const rules = families.map(
    ([family, own]) =>
      [
        family,
        {
          functions: merged([...rulesUnder(own), ...OWN_STATE_RULES]),
          features: Object.fromEntries(featuresOf(own).map((feature) => [feature, rulesUnder(own, feature)])),
          forwarder: forwarderRules(functionsUnder(own)),
          forwarderFeatures: Object.fromEntries(
            featuresOf(own).map((feature) => [feature, forwarderRules(functionsUnder(own, feature))]),
          ),
        },
      ] as const,
  );
  const crds = [...groupBy(all, ({ family, feature }) => feature ?? family)].map(
    ([name, own]) => [`crds-${name}.yaml`, HEADER + crdsForChart(own)] as const,
  );
  return {
    'rules.yaml': HEADER + yamlOf({ election: ELECTION_RULES, operators: Object.fromEntries(rules) }),
    ...Object.fromEntries(crds),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  rmSync(GENERATED, { recursive: true, force: true });
  mkdirSync(GENERATED);
  for (const [name, text] of Object.entries(chartFiles(declarations)))
    writeFileSync(join(GENERATED, name), text);
}
