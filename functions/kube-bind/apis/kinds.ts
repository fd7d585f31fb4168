import { clusterKind, namespacedKind, type KubeObject, type Resource } from '../../../shared/index.ts';
import type { JsonObject } from '../../../shared/util/json.ts';
import type { InformerScope } from './fields.ts';
import { API_VERSION } from './names.ts';
import type {
  ClusterBindingSpec,
  ClusterBindingStatus,
  ExportRequestSpec,
  ExportRequestStatus,
  ExportSpec,
  ExportStatus,
  ServiceNamespaceStatus,
} from './schemas.ts';

export interface SecretKeyRef {
  name: string;
  key: string;
}

export interface ClusterBinding extends KubeObject {
  spec?: Partial<ClusterBindingSpec>;
  status?: ClusterBindingStatus;
}

export interface Template extends KubeObject {
  spec?: Partial<ExportRequestSpec>;
}

/** The part of a CRD that a consumer gets. */
export interface BoundSchemaSpec {
  informerScope: InformerScope;
  group: string;
  names: JsonObject;
  scope: string;
  versions: JsonObject[];
  conversion?: JsonObject;
}

export type BoundSchema = Resource<BoundSchemaSpec>;
export type ExportRequest = Resource<ExportRequestSpec, ExportRequestStatus>;
export type Export = Resource<ExportSpec, ExportStatus>;
export type ServiceNamespace = Resource<unknown, ServiceNamespaceStatus>;

export const clusterBindings = namespacedKind<ClusterBinding>(API_VERSION, 'ClusterBinding');
export const templates = clusterKind<Template>(API_VERSION, 'APIServiceExportTemplate');
export const exportRequests = namespacedKind<ExportRequest>(API_VERSION, 'APIServiceExportRequest');
export const serviceExports = namespacedKind<Export>(API_VERSION, 'APIServiceExport');
export const boundSchemas = namespacedKind<BoundSchema>(API_VERSION, 'BoundSchema');
export const serviceNamespaces = namespacedKind<ServiceNamespace>(API_VERSION, 'APIServiceNamespace');

export const isFinal = (status: { phase?: string } | undefined): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isLive = ({ metadata }: KubeObject): boolean => !metadata.deletionTimestamp;
