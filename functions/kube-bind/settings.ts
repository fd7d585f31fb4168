import * as z from 'zod';
import { informerScope, isolation } from './apis/fields.ts';

const NOT_HTTPS = 'must be a URL that begins with https://';

/** Upstream's flags take these words in any case. */
const capitalised = z
  .string()
  .transform((word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase());

export const kubeBindSettings = z.strictObject({
  /** Whether we are the whole provider. Off, we only answer requests, and upstream's backend does the rest. */
  exports: z.boolean().default(false),
  /** Whether konnectors watch each of their namespaces, or the whole cluster. It applies to new exports. */
  consumerScope: capitalised.pipe(informerScope).default('Namespaced'),
  /** How consumers' objects are kept apart. It applies to new exports and namespaces. */
  isolation: capitalised.pipe(isolation).default('Prefixed'),
  /** The start of each consumer namespace's name. A hash of up to 13 characters follows. */
  namespacePrefix: z
    .string()
    .regex(
      /^[a-z0-9][a-z0-9-]{0,49}$/,
      'must be 1 to 50 lower-case letters, digits and dashes, no dash first',
    )
    .default('cluster-'),
  /** What consumers see this provider called. */
  prettyName: z.string().min(1, 'must not be empty').default('Backend'),
  /** Where consumers reach the API server. The default is where we reach it. */
  externalAddress: z
    .string(NOT_HTTPS)
    .refine((text) => text.startsWith('https://') && URL.canParse(text), NOT_HTTPS)
    .optional(),
  /** The CA for that address. It is public, so the file holds it as text. `system` is none: it is publicly trusted. */
  externalCa: z
    .string()
    .refine(
      (text) => text === 'system' || text.includes('-----BEGIN CERTIFICATE-----'),
      'must be the PEM text of a certificate, not a path, or `system` for a publicly trusted one',
    )
    .refine((text) => !text.includes('PRIVATE KEY'), 'holds a private key, which every consumer would get')
    .optional(),
  /** The name in the server's certificate, where that is not the address's host. */
  externalServerName: z.string().optional(),
});
export type KubeBindSettings = z.infer<typeof kubeBindSettings>;

declare module '../../shared/index.ts' {
  interface OperatorSettings {
    'kube-bind': KubeBindSettings;
  }
}
