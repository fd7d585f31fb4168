import { stripVTControlCharacters } from 'node:util';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONSOLE_ENTRIES, type PlanView } from '../../shared/inspect/views.ts';
import { withCost } from '../../shared/plan/cost.ts';
import { InputError } from '../../shared/util/errors.ts';
import { parseSpan } from '../input/spans.ts';
import { parseTarget } from '../input/targets.ts';
import { planLines } from '../output/plan-text.ts';
import { capacityOf, explainObject, lookAt } from '../sources/explain.ts';
import type { Source } from '../sources/source.ts';

type Query = Partial<Record<string, string>>;

const clusterOf = ({ cluster = '' }: Query): string => checkClusterName(cluster);

function targetOf(query: Query) {
  const { declaration, name } = parseTarget(
    [query.kind ?? '', ...(query.name ? [query.name] : [])],
    declarations,
  );
  if (declaration.keyedBy === 'object' && name === undefined)
    throw new InputError('the address names no object');
  const namespace = name !== undefined && declaration.kind.namespaced ? query.namespace : undefined;
  return { declaration, key: { cluster: clusterOf(query), namespace, name } };
}

/** What the console can ask, by the last step of the path. Each runs the code of a command. */
export const API = new Map<string, (source: Source, query: Query) => Promise<unknown>>([
  ['status', (source) => source.status({ objects: false })],
  ['objects', (source, query) => source.objects(clusterOf(query))],
  ['capacity', (source, query) => capacityOf(source, clusterOf(query))],
  [
    'object',
    async (source, query) => {
      const { declaration, key } = targetOf(query);
      return explainObject(source, declaration, key, await lookAt(source, declaration, key));
    },
  ],
  [
    'plan',
    async (source, query): Promise<PlanView> => {
      const { declaration, key } = targetOf(query);
      const found = await source.ask(key.cluster, declaration, {
        type: 'plan',
        namespace: key.namespace,
        name: key.name ?? '',
      });
      const lines = found ? planLines(withCost(found.plan, descriptors)) : [];
      return { lines: lines.map((line) => stripVTControlCharacters(line)), children: found?.children ?? [] };
    },
  ],
  [
    'history',
    (source, query) => {
      const { since = '1d' } = query;
      return source.history.read({
        sinceMs: Math.max(Date.now() - parseSpan('since', since), 0),
        cluster: query.cluster && clusterOf(query),
        limit: CONSOLE_ENTRIES,
      });
    },
  ],
]);
