import { parse, stringify } from 'yaml';
import * as z from 'zod';
import { parseJson, sameJson, type JsonObject } from '../../../shared/util/json.ts';
import { API_VERSION } from '../apis/names.ts';

// What consumers read. These work on plain values, so they run only inside `secrets.derive`, and never throw.
// They are imported on use: most cold starts are for a sweep, which needs no YAML.

export interface Access {
  server: string;
  /** Unset for a certificate that is publicly trusted. */
  ca?: Buffer;
  serverName?: string;
  namespace: string;
  token: string;
}

const RESPONSE_KIND = 'BindingResourceResponse';
const responseSchema = z.object({ kind: z.literal(RESPONSE_KIND), kubeconfig: z.string() });
const contextsSchema = z.object({
  'current-context': z.string(),
  contexts: z.array(z.object({ name: z.string(), context: z.object({ namespace: z.string().optional() }) })),
});

function parseQuietly(text: string): unknown {
  try {
    // A warning would quote the text.
    return parse(text, { logLevel: 'error' });
  } catch {
    return undefined;
  }
}

/** Returns `stored` if it has the same content in any layout, because konnectors react to every change. */
export function kubeconfigFor({ server, ca, serverName, namespace, token }: Access, stored = ''): string {
  const name = 'default';
  const cluster = {
    'certificate-authority-data': ca?.toString('base64'),
    server,
    'tls-server-name': serverName || undefined,
  };
  const config = {
    apiVersion: 'v1',
    clusters: [{ cluster, name }],
    contexts: [{ context: { cluster: name, namespace, user: name }, name }],
    'current-context': name,
    kind: 'Config',
    users: [{ name, user: { token } }],
  };
  const same = sameJson(
    { ...(parseQuietly(stored) as JsonObject | undefined), preferences: undefined },
    config,
  );
  // Kubernetes reads YAML 1.1, where a bare `no` or `0123` is not text.
  return same ? stored : stringify(config, { version: '1.1', indentSeq: false, lineWidth: 0 });
}

/** `requests` stays null: `kubectl bind` would act on any entries. */
export const responseFor = (kubeconfig: Buffer): string =>
  JSON.stringify({
    kind: RESPONSE_KIND,
    apiVersion: API_VERSION,
    authentication: {},
    kubeconfig: kubeconfig.toString('base64'),
    requests: null,
  });

/** Whether this is a response, of any age, for that consumer namespace. */
export function isResponseFor(value: Buffer, namespace: string): boolean {
  const encoded = responseSchema.safeParse(parseJson(value.toString())).data?.kubeconfig ?? '';
  const config = contextsSchema.safeParse(parseQuietly(Buffer.from(encoded, 'base64').toString())).data;
  return (
    config?.contexts.find(({ name }) => name === config['current-context'])?.context.namespace === namespace
  );
}
