import { isAllowedHost, isAllowedNamespace, type ClusterSettings } from '../../../shared/index.ts';

/** How to get to a host that a user named, or why we will not. */
export type Route =
  | { via: 'service'; namespace: string; service: string; hostname?: string }
  | { via: 'direct' }
  | { via: 'refused'; reason: 'HostNotAllowed' | 'NamespaceNotAllowed'; message: string };

const CLUSTER_SUFFIX = /\.svc(\.cluster\.local)?\.?$/;

/** `from` is the namespace of the object that names the host. */
export function routeTo(settings: ClusterSettings, from: string, givenHost: string, port: number): Route {
  const host = givenHost.toLowerCase();
  const surelyInCluster = CLUSTER_SUFFIX.test(host);
  if (!surelyInCluster && isAllowedHost(settings.allowedHosts, host, port)) return { via: 'direct' };

  const labels = host.replace(CLUSTER_SUFFIX, '').split('.');
  // A StatefulSet's pod has a name of its own in front of the Service's.
  const hostname = surelyInCluster && labels.length === 3 ? labels.shift() : undefined;
  const [service = '', namespace = from] = labels;
  const addHost = `add ${host}:${port} to allowedHosts in outboard.yaml`;
  if (labels.length > 2 || !labels.every((label) => /^[a-z0-9-]{1,63}$/.test(label))) {
    return {
      via: 'refused',
      reason: 'HostNotAllowed',
      message: `${host} is outside the cluster; ${addHost}`,
    };
  }
  if (isAllowedNamespace(settings.coder.serviceNamespaces, from, namespace))
    return { via: 'service', namespace, service, hostname };

  const addNamespace = `add ${namespace} to coder.serviceNamespaces`;
  return surelyInCluster
    ? {
        via: 'refused',
        reason: 'NamespaceNotAllowed',
        message: `${host} is in another namespace; ${addNamespace} in outboard.yaml`,
      }
    : {
        via: 'refused',
        reason: 'HostNotAllowed',
        message: `${host} is not allowed; ${addHost} or, if it is a Service, ${addNamespace}`,
      };
}
