import type { Connection } from './connection.ts';
import { hasStatus } from './request.ts';
import type { Kind } from './types.ts';

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Asks the API server what a manifest's kind is called in paths. Undefined if it is not served. */
export async function discoverKind(
  connection: Connection,
  { apiVersion, kind }: { apiVersion: string; kind: string },
): Promise<Kind | undefined> {
  if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(apiVersion)) return undefined;
  try {
    const path = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
    const { resources } = await connection.json<ResourceList>({ method: 'GET', path });
    const found = resources.find((each) => each.kind === kind && !each.name.includes('/'));
    return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
