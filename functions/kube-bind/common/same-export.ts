import { sameJson } from '../../../shared/util/json.ts';
import type { GroupResource } from '../apis/fields.ts';
import type { ExportSpec } from '../apis/schemas.ts';

type Exporting = Partial<Pick<ExportSpec, 'resources' | 'permissionClaims'>>;

const withGroups = (list: readonly GroupResource[] = []) =>
  list.map((each) => ({ ...each, group: each.group || '' }));

const exported = ({ resources, permissionClaims }: Exporting = {}) =>
  [resources, permissionClaims].map(withGroups);

/** Whether two templates, export requests or exports are for the same resources and claims. */
export const sameExport = (a: Exporting | undefined, b: Exporting | undefined): boolean =>
  sameJson(exported(a), exported(b));
