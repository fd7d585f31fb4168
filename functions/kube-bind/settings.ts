import * as z from 'zod';

const NOT_HTTPS = 'must be a URL that begins with https://';

export const kubeBindSettings = z.strictObject({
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
  /** The CA for that address. It is public, so the file holds it as text. */
  externalCa: z
    .string()
    .includes('-----BEGIN CERTIFICATE-----', 'must be the PEM text of a certificate, not a path')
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
