import * as z from 'zod';
import type { Watcher } from '../../shared/dispatch/watches.ts';
import { viewOf, type Declaration, type Watch } from '../../shared/operator/declaration.ts';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { parseJson } from '../../shared/util/json.ts';

// What wakes a user's own functions, as data, so that the stock forwarder can watch for them without their code.

const kind = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  plural: z.string(),
  namespaced: z.boolean(),
});
const selection = z.object({
  labelSelector: z.string().optional(),
  fieldSelector: z.string().optional(),
  fields: z.array(z.string()).optional(),
});
const watches = z.array(selection.extend({ kind }));
const common = { name: z.string(), family: z.string(), kind };
const watcher = z.discriminatedUnion('keyedBy', [
  z.object({ ...common, keyedBy: z.literal('cluster'), watches }),
  z.object({
    ...common,
    keyedBy: z.literal('object'),
    foreign: selection.optional(),
    children: watches,
    references: watches,
  }),
]);

/** A `view` that is a function is left out. Every change then matters, which costs events and loses none. */
export const watcherData = (declaration: Declaration): z.infer<typeof watcher> => watcher.parse(declaration);

/** A Deployment's conditions say whether it can create its pods, which the runtime reports. */
const revived = <T extends Omit<Watch, 'kind'> & Partial<Watch>>(each: T): T => ({
  ...each,
  view: viewOf({
    fields: each.fields && [
      ...each.fields,
      ...(each.kind?.kind === 'Deployment' ? ['status.conditions'] : []),
    ],
  }),
});

export function readWatchers(path: string): (Watcher & Pick<Declaration, 'family' | 'feature'>)[] {
  const file = z.object({
    version: z.literal(1, 'must be 1; upgrade the image'),
    functions: z.array(watcher),
  });
  const { data, error } = file.safeParse(parseJson(readTextFile(path)));
  if (!data) throw new InputError(`${path}: not the watches that the chart writes: ${describeIssues(error)}`);
  return data.functions.map((each) =>
    each.keyedBy === 'cluster'
      ? { ...each, watches: each.watches.map(revived) }
      : {
          ...each,
          foreign: each.foreign && revived(each.foreign),
          children: each.children.map(revived),
          references: each.references.map(revived),
        },
  );
}
