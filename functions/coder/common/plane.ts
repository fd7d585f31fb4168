import { namespacedKind, type Resource } from '../../../shared/index.ts';

/** The fields of a CoderControlPlane that other kinds use. */
export type Plane = Resource<
  { image?: string; service?: { port?: number }; tls?: { secretNames?: string[] } } | undefined,
  {
    url?: string;
    phase?: string;
    licenseTier?: string;
    operatorAccessReady?: boolean;
    operatorTokenSecretRef?: { name?: string; key?: string };
    entitlementsLastChecked?: string;
    externalProvisionerDaemonsEntitlement?: string;
  }
>;

export const planes = namespacedKind<Plane>('coder.com/v1alpha1', 'CoderControlPlane');

/** Likewise, of a CoderWorkspaceProxy. */
export const proxies = namespacedKind<
  Resource<unknown, { registered?: boolean; proxyTokenSecretRef?: { name?: string } }>
>('coder.com/v1alpha1', 'CoderWorkspaceProxy', 'coderworkspaceproxies');

/** The Service's plain port. The certificate behind an `https` URL rarely covers the Service's name. */
export function addressOf({ metadata, spec }: Pick<Plane, 'metadata' | 'spec'>): CoderAddress {
  const port = spec?.service?.port || 80;
  const takenByTls = port === 443 && !!spec?.tls?.secretNames?.length;
  return { namespace: metadata.namespace ?? '', service: metadata.name, port: takenByTls ? 80 : port };
}

/** A Coder behind a Service, reached through the API server's proxy. */
export interface CoderAddress {
  namespace: string;
  service: string;
  port: number;
  /** The default is `http`. */
  scheme?: 'http' | 'https';
}
