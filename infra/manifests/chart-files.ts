import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { declarations } from '../../functions/declarations.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { groupBy } from '../../shared/util/collections.ts';
import { crdsOf, type Document } from './crds.ts';
import { ELECTION_RULES, featuresOf, forwarderRules, merged, ROUND_TRIP_RULE, rulesOf } from './rbac.ts';

export const GENERATED = fileURLToPath(new URL('../chart/generated', import.meta.url));

const HEADER = '# Generated from the declarations by `npm run chart`. Do not edit.\n';

/** Deleting a CRD deletes every object of its kind, and for NodeClaims every node. */
const NEVER_PRUNE = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false,ServerSideApply=true',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const kept = (crd: Document): Document => ({
  ...crd,
  metadata: { ...crd.metadata, annotations: NEVER_PRUNE },
});

const fileOf = (...documents: unknown[]): string =>
  HEADER +
  documents.map((each) => stringify(each, { aliasDuplicateObjects: false, version: '1.1' })).join('---\n');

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
          functions: merged([...rulesUnder(own), ROUND_TRIP_RULE]),
          features: Object.fromEntries(featuresOf(own).map((feature) => [feature, rulesUnder(own, feature)])),
          forwarder: forwarderRules(functionsUnder(own)),
          forwarderFeatures: Object.fromEntries(
            featuresOf(own).map((feature) => [feature, forwarderRules(functionsUnder(own, feature))]),
          ),
        },
      ] as const,
  );
  const crds = [...groupBy(all, ({ family, feature }) => feature ?? family)].map(
    ([name, own]) => [`crds-${name}.yaml`, fileOf(...crdsOf(own).map(kept))] as const,
  );
  return {
    'rules.yaml': fileOf({ election: ELECTION_RULES, operators: Object.fromEntries(rules) }),
    ...Object.fromEntries(crds),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  rmSync(GENERATED, { recursive: true, force: true });
  mkdirSync(GENERATED);
  for (const [name, text] of Object.entries(chartFiles(declarations)))
    writeFileSync(join(GENERATED, name), text);
}
