import * as z from 'zod';
import { stalled, Stop } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import type { Hetzner } from '../api/client.ts';
import { action, server as serverSchema, type Server } from '../api/schemas.ts';
import { hasLabels, ownerLabels, selectorOf } from './server-labels.ts';

export const providerIdOf = ({ id }: Pick<Server, 'id'>): string => `hcloud://${id}`;

/** A malformed ID is an error, so that it is never taken for a server that is gone. */
export function serverIdOf(providerID: string): number {
  const id = Number(/^hcloud:\/\/(\d+)$/.exec(providerID)?.[1]);
  if (Number.isSafeInteger(id)) return id;
  throw new OutboardError(`the provider ID "${providerID}" is not hcloud:// and a server's ID`);
}

export const isOurs = ({ account }: Hetzner, { labels }: Server): boolean =>
  hasLabels(labels, ownerLabels(account));

/** Undefined if Hetzner says that it is gone. */
export async function getServer(hetzner: Hetzner, id: number): Promise<Server | undefined> {
  const request = { path: `/servers/${id}`, words: `read server ${id}` };
  return (await hetzner.find(request, z.object({ server: serverSchema })))?.server;
}

/** Whoever's it is. */
export async function serverNamed(hetzner: Hetzner, name: string): Promise<Server | undefined> {
  return (await hetzner.list('servers', serverSchema, { name })).find((each) => each.name === name);
}

/** This cluster's servers, in any state. */
export async function listServers(hetzner: Hetzner): Promise<Server[]> {
  const query = { label_selector: selectorOf(ownerLabels(hetzner.account)) };
  const listed = (await hetzner.list('servers', serverSchema, query)).filter((each) => isOurs(hetzner, each));
  // A server can show on two pages.
  return [...new Map(listed.map((each) => [each.id, each])).values()];
}

/** Begins the deletion, unless it has begun. True only once Hetzner has said that the server is gone. */
export async function deleteServer(hetzner: Hetzner, server: Server): Promise<boolean> {
  const { id, name } = server;
  if (!isOurs(hetzner, server)) {
    const labels = selectorOf(ownerLabels(hetzner.account));
    const message = `server ${id} lacks the labels ${labels}, so it is left alone; restore them, or delete it yourself`;
    throw new Stop(stalled('ForeignServer', message));
  }
  if (server.status === 'deleting') return false;

  const count = (result: string) =>
    hetzner.context.metrics.count('karpenter_hetzner_server_delete_total', { result });
  const words = `delete server ${name} (${id}) at Hetzner`;
  const reply = await hetzner
    .find(
      { method: 'DELETE', path: `/servers/${id}`, words, assume: {} },
      z.object({ action: action.nullish() }),
    )
    .catch((error: unknown) => {
      count('error');
      throw error;
    });
  count('success');
  return !reply || (reply.action?.status === 'success' && !(await getServer(hetzner, id)));
}
