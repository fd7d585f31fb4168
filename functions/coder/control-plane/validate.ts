import type { fields } from '../../../shared/index.ts';
import type { Spec } from './schema.ts';

export const ACCESS_URL = 'CODER_ACCESS_URL';
export const DATABASE_URL = 'CODER_PG_CONNECTION_URL';

const HOST_NAME = /^(?![\d.]+$)[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/i;

/** The variables that the spec lists, in the Go operator's order. */
export function variablesOf({ database, extraEnv = [] }: Spec): fields.EnvVar[] {
  if (!database) return extraEnv;
  const { name, key = '' } = database.connectionSecretRef;
  return [
    { name: DATABASE_URL, valueFrom: { secretKeyRef: { name: name.trim(), key: key.trim() } } },
    ...extraEnv,
  ];
}

export const databaseConflictIn = ({ database, extraEnv }: Spec): string | undefined =>
  database && extraEnv?.some(({ name }) => name === DATABASE_URL)
    ? `spec.database.connectionSecretRef and ${DATABASE_URL} in spec.extraEnv are both set; keep one`
    : undefined;

function tlsProblemIn({ secretNames, operatorAccess }: NonNullable<Spec['tls']>): string | undefined {
  if (!operatorAccess) return undefined;
  const serverName = operatorAccess.serverName?.trim();
  if (!secretNames?.length) return 'spec.tls.operatorAccess needs spec.tls.secretNames';
  if (!operatorAccess.caBundleRef && !serverName)
    return 'spec.tls.operatorAccess needs caBundleRef or serverName';
  if (serverName && !HOST_NAME.test(serverName))
    return 'spec.tls.operatorAccess.serverName: must be a host name, with no scheme or port';
  return undefined;
}

/**
 * The first thing wrong with a spec that the CRD lets through. It is apart from the schema so that
 * deleting such an object still finds its database and its Roles.
 */
export function problemIn(spec: Spec): string | undefined {
  const { tls, certs, rbac, expose, extraEnv = [], envFrom = [] } = spec;
  const [database, bundle] = [spec.database?.connectionSecretRef, tls?.operatorAccess?.caBundleRef];
  const { ingress, gateway } = expose ?? {};
  const required: Record<string, (string | undefined)[] | undefined> = {
    'tls.secretNames': tls?.secretNames,
    'tls.operatorAccess.caBundleRef': bundle && [bundle.name, bundle.key],
    'database.connectionSecretRef.name': database && [database.name],
    'database.connectionSecretRef.key': database && [database.key],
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
  return databaseConflictIn(spec) ?? tlsProblemIn(tls ?? {});
}
