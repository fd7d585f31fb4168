import type { Spec } from './schema.ts';

export const ACCESS_URL = 'CODER_ACCESS_URL';
export const DATABASE_URL = 'CODER_PG_CONNECTION_URL';

/**
 * The first thing wrong with a spec that the CRD lets through. It is apart from the schema so that
 * deleting such an object still finds its database and its Roles.
 */
export function problemIn({
  tls,
  certs,
  rbac,
  expose,
  extraEnv = [],
  envFrom = [],
}: Spec): string | undefined {
  const { ingress, gateway } = expose ?? {};
  const required: Record<string, (string | undefined)[] | undefined> = {
    'tls.secretNames': tls?.secretNames,
    'certs.secrets': certs?.secrets?.flatMap(({ name, key }) => [name, key]),
    'rbac.workspaceNamespaces': rbac?.workspaceNamespaces,
    'expose.ingress.host': ingress && [ingress.host],
    'expose.gateway.host': gateway && [gateway.host],
    'expose.gateway.parentRefs': gateway?.parentRefs.map(({ name }) => name),
  };
  const blank = Object.keys(required).find((field) => required[field]?.some((each) => !each?.trim()));
  if (blank) return `spec.${blank}: a name is blank`;
  const repeated = [ACCESS_URL, DATABASE_URL].find(
    (name) => extraEnv.filter((each) => each.name === name).length > 1,
  );
  if (repeated) return `spec.extraEnv: ${repeated} is set more than once; keep one`;
  if (envFrom.some((each) => each.configMapRef && each.secretRef))
    return 'spec.envFrom: an entry has both configMapRef and secretRef; make it two entries';
  if (ingress && gateway) return 'spec.expose: set ingress or gateway, not both';
  if (ingress?.tls?.wildcardSecretName?.trim() && !ingress.wildcardHost?.trim())
    return 'spec.expose.ingress.tls.wildcardSecretName needs spec.expose.ingress.wildcardHost';
  return undefined;
}
