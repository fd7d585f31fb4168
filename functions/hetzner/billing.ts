import { messageOf } from '../../shared/errors.ts';
import type { Context } from '../../shared/runtime/context.ts';
import { Hetzner } from './api/client.ts';
import { hourlyPriceOf } from './instance-types.ts';
import { removeEmptyGroups } from './placement.ts';
import { deleteServer, getServer, listServers } from './servers.ts';

// For leaving. Nothing here calls the cluster, which may be dead.

export interface BilledServer {
  id: number;
  name: string;
  type: string;
  location: string;
  status: string;
  /** Net. */
  hourlyPrice: number;
}

/** Every server with this cluster's labels. One that is switched off bills too. */
export async function billedServers(context: Context): Promise<BilledServer[]> {
  const servers = await listServers(new Hetzner(context, 'urgent'));
  return servers.map(({ id, name, status, server_type: type, location }) => ({
    id,
    name,
    type: type.name,
    location: location?.name ?? '',
    status,
    hourlyPrice: hourlyPriceOf(type, location?.name) ?? 0,
  }));
}

/**
 * Begins deleting these servers, with no drain, and removes the cluster's empty placement groups.
 * Returns a line for each server that could not be deleted. It may be repeated.
 */
export async function destroyServers(
  context: Context,
  servers: readonly { id: number }[],
): Promise<string[]> {
  const hetzner = new Hetzner(context, 'urgent');
  const problems: string[] = [];
  const note = (error: unknown): void => void problems.push(messageOf(error));
  for (const { id } of servers) {
    await getServer(hetzner, id)
      .then((server) => server && deleteServer(hetzner, server))
      .catch(note);
  }
  await removeEmptyGroups(hetzner, new Set()).catch(note);
  return problems;
}
