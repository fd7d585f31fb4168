import type { Resource } from '../../../shared/index.ts';
import { fit } from '../common/names.ts';
import type { Bootstrap, Spec, Status } from './schema.ts';

export type Proxy = Resource<Spec, Status>;

export const proxyNameOf = (name: string, bootstrap: Bootstrap): string =>
  bootstrap.proxyName?.trim() || name;

export { generatedRefOf } from '../common/secret-refs.ts';

/** Of the Deployment and the Service. */
export const workloadNameOf = (name: string): string => fit('wsproxy-', name, '', 63);
