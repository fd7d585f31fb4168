import * as z from 'zod';
import { HOUR } from '../util/duration.ts';
import { shortened } from '../util/text.ts';

export const HISTORY_KEPT_MS = 30 * 24 * HOUR;

const MAX_ACTIONS = 50;
const MAX_WORDS = 300;

export const entrySchema = z.object({
  /** In epoch milliseconds. */
  at: z.number(),
  /** Absent for a command about the whole fleet. */
  cluster: z.string().optional(),
  /** The function, or the command that a person gave. */
  by: z.string(),
  /** The object of the pass, as `Kind/namespace/name`. */
  object: z.string().optional(),
  actions: z.array(z.object({ words: z.string(), about: z.string().optional() })),
});

/** What one pass or one command did. */
export type HistoryEntry = z.infer<typeof entrySchema>;

/** A field that is left out matches anything. */
export type ObjectFilter = Partial<Record<'kind' | 'namespace' | 'name' | 'by', string>>;

export interface HistoryQuery {
  sinceMs: number;
  cluster?: string;
  /** Only what one of these matches. */
  objects?: ObjectFilter[];
  limit: number;
}

export interface History {
  add(entry: HistoryEntry): Promise<void>;
  /** Newest first. */
  read(query: HistoryQuery): Promise<HistoryEntry[]>;
}

/** A pass that did very much becomes several entries, so that each stays small and nothing is left out. */
export const inPieces = ({ actions, ...rest }: HistoryEntry): HistoryEntry[] =>
  Array.from({ length: Math.ceil(actions.length / MAX_ACTIONS) }, (_, index) => ({
    ...rest,
    actions: actions
      .slice(index * MAX_ACTIONS, (index + 1) * MAX_ACTIONS)
      .map(({ words, about }) => ({ words: shortened(words, MAX_WORDS), about })),
  }));

/** The entries that answer a query, newest first, each with only the actions that were asked about. */
export function answering(
  entries: readonly HistoryEntry[],
  { sinceMs, cluster, objects, limit }: HistoryQuery,
) {
  const isAsked = (by: string, id = ''): boolean => {
    const [kind, namespace, name] = id.split('/');
    const actual = new Map(Object.entries({ by, kind, namespace, name }));
    const matches = (filter: ObjectFilter) =>
      Object.entries(filter).every(([field, value]) => value === undefined || value === actual.get(field));
    return objects?.some(matches) ?? true;
  };
  return entries
    .filter((each) => each.at >= sinceMs && (!cluster || (each.cluster ?? cluster) === cluster))
    .map((each) =>
      isAsked(each.by, each.object)
        ? each
        : { ...each, actions: each.actions.filter(({ about }) => isAsked(each.by, about)) },
    )
    .filter(({ actions }) => actions.length > 0)
    .sort((a, b) => b.at - a.at)
    .slice(0, limit);
}
