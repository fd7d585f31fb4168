import { kinds, stalled, Stop, type Context } from '../../../shared/index.ts';
import { readyPodOf } from '../common/endpoints.ts';
import { routeTo } from '../common/reach.ts';
import type { Database } from './database.ts';
import { databaseError } from './errors.ts';

/** What to dial for a host that an object in the namespace `from` names, within the installer's limits. */
export async function locate(
  context: Context,
  from: string,
  { host, port }: { host: string; port: number },
  aliasesLeft = 2,
): Promise<Database['at']> {
  const route = routeTo(context.settings, from, host, port);
  if (route.via === 'refused') throw new Stop(stalled(route.reason, `the database's host ${route.message}`));
  if (route.via === 'direct') return { host, port };

  const { namespace, service: name, hostname } = route;
  const what = `the database's Service ${namespace}/${name}`;
  const service = await context.kube.get(kinds.services, name, namespace);
  if (!service) throw databaseError('DatabaseNotFound', `${what} does not exist`);
  const { externalName, clusterIP, ports = [] } = service.spec ?? {};
  if (externalName && aliasesLeft > 0)
    return locate(context, from, { host: externalName.replace(/\.$/, ''), port }, aliasesLeft - 1);

  // A headless Service's name resolves to the pods, so the URL has the pod's own port.
  const headless = clusterIP === 'None';
  const servicePort = ports.find((each) => each.port === port);
  if (!servicePort && !headless) throw databaseError('DatabaseUnavailable', `${what} has no port ${port}`);

  const target = headless ? port : (servicePort?.name ?? '');
  const pod = await readyPodOf(context, { namespace, service: name, port: target, hostname });
  if (pod) return { pod };
  throw databaseError('DatabaseUnavailable', `${what} has no ready pod`);
}
