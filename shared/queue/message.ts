import * as z from 'zod';

export const MESSAGE_VERSION = 1;

/** What one pass looks at. Without a name, it is the whole cluster. The queue says which kind. */
export const keySchema = z.object({
  cluster: z.string(),
  namespace: z.string().optional(),
  name: z.string().optional(),
});
export type Key = z.infer<typeof keySchema>;

export const keyMessageSchema = z.object({
  schemaVersion: z.literal(MESSAGE_VERSION, { error: 'unknown schema version' }),
  key: keySchema,
  /** For people, in logs and history. A pass never sees it. */
  cause: z.string().default('unknown'),
  /** Any finished pass with a higher number makes this message needless. Set once, never changed. */
  after: z.number().optional(),
  /** Not before this time, in epoch milliseconds. */
  at: z.number().optional(),
  /** How often it was put back. */
  tries: z.number().optional(),
  /** `uid@resourceVersion` of the change behind it. */
  echo: z.string().optional(),
});
export type KeyMessage = z.infer<typeof keyMessageSchema>;

export const keyMessage = (key: Key, cause: string, echo?: string): KeyMessage => ({
  schemaVersion: MESSAGE_VERSION,
  key,
  cause,
  echo,
});

export const describeKey = ({ namespace, name }: Key): string =>
  [namespace, name].filter(Boolean).join('/') || '(cluster)';
