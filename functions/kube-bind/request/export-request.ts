import { ensure, together, type KubeObject } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import { exportRequests, isFinal, isLive, serviceExports, templates, type Template } from '../apis/kinds.ts';
import { approve, namesIn } from '../common/approvals.ts';
import { sameExport } from '../common/same-export.ts';
import { request, type Pass } from './declaration.ts';
import { Refusal } from './stops.ts';

export async function readTemplate({ kube, object }: Pass): Promise<Template | undefined> {
  const name = object.spec.templateRef?.name;
  if (!name) return undefined;
  const template = await kube.get(templates, name);
  if (!template) throw new Refusal('TemplateNotFound', `APIServiceExportTemplate "${name}" not found`);
  return template;
}

/** What a template and an export request have in common, with one spelling for each default. */
function exported({ spec = {} }: Template) {
  const unlessEmpty = <T>(list?: T[]) => (list?.length ? list : undefined);
  return {
    resources: spec.resources,
    permissionClaims: unlessEmpty(spec.permissionClaims),
    namespaces: unlessEmpty(spec.namespaces),
    schemaUpdatePolicy: spec.schemaUpdatePolicy ?? 'Never',
  };
}

/** Asks for the template's APIs to be exported, unless they are or are about to be. We do not wait for it. */
export async function requestExport(pass: Pass, template: Template, namespace: string): Promise<void> {
  const { kube, settings } = pass;
  const spec = exported(template);
  if (settings['kube-bind'].exports) await approve(pass, namespace, namesIn(spec));

  // In this order: a request becomes final only after its export exists.
  const [first, requests = []] = await together([
    firstName(pass),
    kube.listIfServed(exportRequests, { namespace }),
  ]);
  const exports = ((await kube.listIfServed(serviceExports, { namespace })) ?? []).filter(isLive);
  const pending = requests.filter(({ status }) => !isFinal(status));
  if ([...pending, ...exports].some((each) => sameExport(each.spec, spec))) return;

  // Neither an export request nor an export can be changed, so a different one needs a name of its own.
  const taken = [...requests, ...exports].some(
    (each) => each.metadata.name === first && !sameExport(each.spec, spec),
  );
  const suffix = pass.secrets.digest(spec).slice(0, 8);
  const name = taken ? `${first.slice(0, 244).replace(/[.-]+$/, '')}-${suffix}` : first;
  // It failed, or its export has been removed.
  const finished = requests.find(({ metadata }) => metadata.name === name);
  if (finished) await kube.delete(exportRequests, finished);
  await ensure(kube, exportRequests, { metadata: { name, namespace }, spec });
}

const byAge = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
  compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name);

/** The name of the oldest request for this identity and template, so that two that run at once agree on one. */
async function firstName({ kube, object }: Pass): Promise<string> {
  const { clusterIdentity, templateRef } = object.spec;
  const all = await kube.list(request.kind, { namespace: object.metadata.namespace });
  const alike = all.filter(
    ({ spec, status }) =>
      status?.phase !== 'Failed' &&
      spec?.clusterIdentity?.identity === clusterIdentity.identity &&
      spec.templateRef?.name === templateRef?.name,
  );
  return (alike.sort(byAge)[0] ?? object).metadata.name;
}
