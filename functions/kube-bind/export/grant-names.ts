import type { KubeObject } from '../../../shared/index.ts';
import { BINDER } from '../apis/names.ts';

/** Upstream's ClusterRole that gathers the rules of all exports, and its ClusterRoleBinding of the same name. */
export const ALL_EXPORTS = `${BINDER}-exports`;
export const AGGREGATE = { 'rbac.kube-bind.io/aggregate-to-parent': 'true' };

/** Upstream has the first two. */
export const PURPOSES = ['resources', 'claims', 'watch', 'owner'] as const;
export type Purpose = (typeof PURPOSES)[number];

/** Of a ClusterRole or ClusterRoleBinding. */
export const globalName = (purpose: Purpose, { metadata }: KubeObject): string =>
  `${BINDER}-${purpose}-${metadata.namespace}-${metadata.name}`;

/** Of a Role or RoleBinding. */
export const localName = (purpose: Purpose, { metadata }: KubeObject): string =>
  `${BINDER}-${purpose}-${metadata.name}`;
