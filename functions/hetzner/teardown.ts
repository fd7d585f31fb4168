import { kinds, type Context, type ExternalResources, type Teardown } from '../../shared/index.ts';
import { counted, sumOf } from '../../shared/util/collections.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { openReservedNodes } from '../karpenter/autoscaler/steer.ts';
import { deleteInstance } from '../karpenter/cloud/errors.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { removeNode } from '../karpenter/nodeclaim/drain.ts';
import { hourlyPriceOf } from './provider/instance-types.ts';
import { connectHetzner } from './provider/provider.ts';

async function list(context: Context): Promise<ExternalResources | undefined> {
  const cloud = connectHetzner(context);
  if (!cloud.configured) return undefined;
  const instances = await cloud.list().catch((cause: unknown) => {
    throw new OutboardError(`cannot tell which servers are still billed: ${messageOf(cause)}`, { cause });
  });
  // A server that is switched off is billed too.
  const servers = instances.map(({ server }) => server);
  const total = sumOf(servers, (each) => hourlyPriceOf(each.server_type, each.location?.name) ?? 0);
  return {
    location: 'at Hetzner',
    summary:
      servers.length === 0
        ? 'no server'
        : `${counted(servers.length, 'server')}, ${formatPrice(total, await cloud.currency())} an hour, net`,
    rows: servers.map((each) => [
      String(each.id),
      each.name,
      each.server_type.name,
      each.location?.name ?? '',
      each.status,
    ]),
  };
}

/** Deletes the servers with no drain, then the placement groups, which can go only once they are empty. */
async function destroy(
  context: Context,
  { clusterReachable }: { clusterReachable: boolean },
): Promise<boolean> {
  const cloud = connectHetzner(context);
  if (!cloud.configured) return true;
  const instances = await cloud.list();
  const problems: string[] = [];
  const note = (error: unknown): void => void problems.push(messageOf(error));
  for (const instance of instances) await deleteInstance(cloud, instance).catch(note);
  await cloud.cleanUp?.(new Set()).catch(note);
  if (problems.length > 0)
    throw new OutboardError(`${problems.join('; ')}; fix that, and run this command again`);
  if (clusterReachable && instances.length > 0) {
    const ids = new Set<string | undefined>(instances.map(({ providerID }) => providerID));
    for (const node of await context.kube.list(kinds.nodes))
      if (ids.has(node.spec?.providerID)) await removeNode(context, node);
  }
  return instances.length === 0;
}

export const teardown: Teardown = { list, destroy, release: openReservedNodes };
