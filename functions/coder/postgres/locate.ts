import { kinds, stalled, Stop, type Context } from '../../../shared/index.ts';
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

  const labelSelector = `kubernetes.io/service-name=${name}`;
  for (const slice of await context.kube.list(kinds.endpointSlices, { namespace, labelSelector })) {
    const target = headless
      ? port
      : slice.ports?.find((each) => (each.name ?? '') === (servicePort?.name ?? ''))?.port;
    const pod = slice.endpoints?.find(
      (each) =>
        each.conditions?.ready !== false &&
        each.targetRef?.kind === 'Pod' &&
        (!hostname || each.hostname === hostname),
    )?.targetRef?.name;
    // Never the namespace that the slice gives: anyone who can write a slice could point it elsewhere.
    if (pod && target) return { pod: { namespace, name: pod, port: target } };
  }
  throw databaseError('DatabaseUnavailable', `${what} has no ready pod`);
}
