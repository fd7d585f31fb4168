import * as z from 'zod';

/** kubectl reads null and an empty text as absent. */
const optional = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional()).optional();

const text = z.union([z.string(), z.number().transform(String)], 'must be text; put it in quotes');
const word = optional(text);
/** kubectl reads YAML 1.1, where `yes` and `on` are true. */
const flag = optional(z.union([z.boolean(), z.stringbool()], 'must be true or false'));

export const clusterSchema = z.object({
  server: z.string('is missing').trim().min(1, 'is missing'),
  'tls-server-name': word,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': word,
  'certificate-authority-data': word,
  'proxy-url': word,
  'disable-compression': flag,
  extensions: optional(z.array(z.object({ name: word, extension: z.unknown().optional() }))),
});

const execSchema = z.object({
  command: z.string('is missing').min(1, 'is missing'),
  args: optional(z.array(text)),
  env: optional(z.array(z.object({ name: text, value: word }))),
  apiVersion: word,
  installHint: word,
  provideClusterInfo: flag,
  interactiveMode: optional(z.enum(['Never', 'IfAvailable', 'Always'])),
});

export const userSchema = z
  .object({
    'client-certificate': word,
    'client-certificate-data': word,
    'client-key': word,
    'client-key-data': word,
    token: word,
    tokenFile: word,
    /** Not a field of kubectl's. The first release read it. */
    'token-file': word,
    username: word,
    password: word,
    as: word,
    'as-uid': word,
    'as-groups': optional(z.array(text)),
    'as-user-extra': optional(z.record(z.string(), optional(z.array(text)))),
    exec: optional(execSchema),
    'auth-provider': optional(
      z.object({ name: z.string('is missing'), config: optional(z.record(z.string(), z.unknown())) }),
    ),
  })
  .refine(
    (user) =>
      user.as ?? !(user['as-uid'] ?? user['as-groups']?.[0] ?? Object.keys(user['as-user-extra'] ?? {})[0]),
    'as-uid, as-groups and as-user-extra need "as"',
  );

export const contextSchema = z.object({ cluster: word, user: word, namespace: word });

export type Cluster = z.infer<typeof clusterSchema>;
export type User = z.infer<typeof userSchema>;
export type ExecPlugin = z.infer<typeof execSchema>;

/** How to reach one cluster, in the field names of a kubeconfig. Paths are absolute. */
export interface Access {
  cluster: Cluster;
  user: User;
  /** Where the user's entry is, if it is in a file on this machine. */
  origin?: { file: string; user: string };
}

/** The chosen context of a kubeconfig. */
export interface Kubeconfig extends Access {
  /** Empty for a pod's service account. */
  context: string;
  namespace?: string;
  cluster: Cluster & { name: string };
}

/** The fields of a cluster or a user that name a file. */
export const PATH_FIELDS = [
  'certificate-authority',
  'client-certificate',
  'client-key',
  'tokenFile',
  'token-file',
];
