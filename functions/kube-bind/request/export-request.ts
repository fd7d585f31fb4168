import { ensure } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { exportRequests, templates, type Exportable } from './companions.ts';
import type { Pass } from './declaration.ts';
import { Refusal } from './stops.ts';

export async function readTemplate({ kube, object }: Pass): Promise<Exportable | undefined> {
  const name = object.spec.templateRef?.name;
  if (!name) return undefined;
  const template = await kube.get(templates, name);
  if (!template) throw new Refusal('TemplateNotFound', `APIServiceExportTemplate "${name}" not found`);
  return template;
}

/** What a template and an export request have in common, with one spelling for each default. */
function exported({ spec = {} }: Exportable) {
  const unlessEmpty = (list?: unknown[]) => (list?.length ? list : undefined);
  return {
    resources: spec.resources,
    permissionClaims: unlessEmpty(spec.permissionClaims),
    namespaces: unlessEmpty(spec.namespaces),
    schemaUpdatePolicy: spec.schemaUpdatePolicy ?? 'Never',
  };
}

/** Asks kube-bind's backend to export the template's APIs to the consumer. We do not wait for it. */
export async function requestExport(pass: Pass, template: Exportable, namespace: string): Promise<void> {
  const { name, uid } = pass.object.metadata;
  const spec = exported(template);
  const existing = await ensure(pass.kube, exportRequests, { metadata: { name, namespace }, spec });
  if (sameJson(exported(existing), spec)) return;
  // An export request cannot be changed, so this one needs a name of its own.
  const unique = `${name.slice(0, 244).replace(/[.-]+$/, '')}-${pass.secrets.digest(uid).slice(0, 8)}`;
  await ensure(pass.kube, exportRequests, { metadata: { name: unique, namespace }, spec });
}
