import * as z from 'zod';

/** What one pass looks at. Without a name, it is the whole cluster. The queue says which kind. */
export const keySchema = z.object({
  cluster: z.string(),
  namespace: z.string().optional(),
  name: z.string().optional(),
});
export type Key = z.infer<typeof keySchema>;

export const describeKey = ({ namespace, name }: Key): string =>
  [namespace, name].filter(Boolean).join('/') || '(cluster)';
