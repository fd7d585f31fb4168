import { stringify } from 'yaml';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { groupBy } from '../../shared/util/collections.ts';
import { crdsOf, type Document } from './crds.ts';
import { enabledBy, forwarderRules, merged, OWN_STATE_RULES, rulesOf } from './rbac.ts';
import { watcherData } from './watchers.ts';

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

export const yamlOf = (...documents: unknown[]): string =>
  documents.map((each) => stringify(each, { aliasDuplicateObjects: false, version: '1.1' })).join('---\n');

export const crdsForChart = (declarations: readonly Declaration[]): string =>
  yamlOf(...crdsOf(declarations).map(kept));

/** The chart's `custom` value: all that it needs to know of functions that it was not made with. */
export const customValues = (declarations: readonly Declaration[], features: readonly string[]) =>
  [...groupBy(declarations, ({ family }) => family)].map(([name, all]) => {
    const own = enabledBy(all, features);
    return {
      name,
      functions: merged([...OWN_STATE_RULES, ...enabledBy(own.flatMap(rulesOf), features)]),
      forwarder: forwarderRules(own),
      watches: own.map(watcherData),
      crds: crdsForChart(own),
    };
  });
