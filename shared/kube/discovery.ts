import { succeeded, type Reply } from '../util/http.ts';
import type { Connection } from './connection.ts';
import { KubeError, type KubeRequest } from './request.ts';
import type { Kind } from './types.ts';

type Named = { apiVersion: string; kind: string };

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Asks the API server what a manifest's kind is called in paths. Undefined if it is not served. */
export async function discoverKind(connection: Connection, named: Named): Promise<Kind | undefined> {
  if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(named.apiVersion)) return undefined;
  return kindIn(await connection.send(discoveryRequest(named)), named);
}

export const discoveryRequest = ({ apiVersion }: Named): KubeRequest => ({
  method: 'GET',
  path: `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`,
});

export function kindIn(reply: Reply, { apiVersion, kind }: Named): Kind | undefined {
  if (reply.status === 404) return undefined;
  if (!succeeded(reply)) throw new KubeError(reply);
  const { resources } = reply.body as ResourceList;
  const found = resources.find((each) => each.kind === kind && !each.name.includes('/'));
  return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
}

/** Undefined if the API server does not say. */
export const serverVersion = (connection: Connection): Promise<string | undefined> =>
  connection.json<{ gitVersion?: string }>({ method: 'GET', path: '/version' }).then(
    ({ gitVersion }) => gitVersion?.slice(0, 64),
    () => undefined,
  );
