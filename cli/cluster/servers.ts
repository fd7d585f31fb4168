import { setTimeout as sleep } from 'node:timers/promises';
import { billedServers, destroyServers, type BilledServer } from '../../functions/hetzner/billing.ts';
import { removeNode } from '../../functions/hetzner/drain.ts';
import { providerIdOf } from '../../functions/hetzner/servers.ts';
import { counted } from '../../shared/collections.ts';
import { messageOf, OutboardError } from '../../shared/errors.ts';
import { nodes } from '../../shared/kube/kinds.ts';
import type { Context } from '../../shared/runtime/context.ts';
import type { LocalConfig } from '../local-config.ts';
import { table } from '../terminal.ts';
import { contextFor, type Target } from './context.ts';

const POLL_MS = 2000;

/** Asks Hetzner alone, so it works when the cluster is dead. Undefined if the cluster has no Hetzner settings. */
async function list(local: LocalConfig): Promise<BilledServer[] | undefined> {
  if (!local.settings.hetzner.token) return undefined;
  return billedServers(contextFor(local)).catch((cause: unknown) => {
    throw new OutboardError(`cannot tell which servers still bill: ${messageOf(cause)}`, { cause });
  });
}

export async function serverLines(local: LocalConfig, heading: string): Promise<string[]> {
  const servers = await list(local);
  if (!servers) return [];
  if (servers.length === 0) return [`${heading} at Hetzner: no server.`];
  const total = servers.reduce((sum, { hourlyPrice }) => sum + hourlyPrice, 0);
  const rows = servers.map(({ id, name, type, location, status }) => [
    '',
    String(id),
    name,
    type,
    location,
    status,
  ]);
  return [
    `${heading} at Hetzner: ${counted(servers.length, 'server')}, ${total.toFixed(4)} an hour, net.`,
    ...table(rows),
  ];
}

/** Returns once Hetzner lists none. With a connection, their Nodes go too. */
export async function deleteServers(local: Target, timeoutMs: number): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  for (let servers = await list(local); servers; servers = await list(local)) {
    // Also with no server left: placement groups can go only then.
    const problems = await destroyServers(
      contextFor(local),
      servers.filter(({ status }) => status !== 'deleting'),
    );
    if (problems.length > 0)
      throw new OutboardError(`${problems.join('; ')}; mend that, and run this command again`);
    if (servers.length === 0) return;
    if (local.connection) await removeNodesOf(contextFor(local), servers);
    if (Date.now() > deadline)
      throw new OutboardError(
        `Hetzner still lists ${counted(servers.length, 'server')}; run this command again`,
      );
    await sleep(POLL_MS);
  }
}

async function removeNodesOf(context: Context, servers: readonly BilledServer[]): Promise<void> {
  const ids = new Set<string | undefined>(servers.map(providerIdOf));
  for (const node of await context.kube.list(nodes))
    if (ids.has(node.spec?.providerID)) await removeNode(context, node);
}
