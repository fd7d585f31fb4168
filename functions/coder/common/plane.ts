import { namespacedKind, type Resource } from '../../../shared/index.ts';

interface PlaneTls {
  secretNames?: string[];
  operatorAccess?: { caBundleRef?: { name: string; key: string }; serverName?: string };
}

/** The fields of a CoderControlPlane that other kinds use. */
export type Plane = Resource<
  { image?: string; service?: { port?: number }; tls?: PlaneTls } | undefined,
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

export const provisioners = namespacedKind<Resource>('coder.com/v1alpha1', 'CoderProvisioner');
export const proxies = namespacedKind<Resource>(
  'coder.com/v1alpha1',
  'CoderWorkspaceProxy',
  'coderworkspaceproxies',
);

export const serviceHostOf = ({ metadata }: Pick<Plane, 'metadata'>): string =>
  `${metadata.name}.${metadata.namespace}.svc.cluster.local`;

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
