import { kinds, type Context } from '../../../shared/index.ts';
import type { PodPort } from './tunnel.ts';

export interface ServicePort {
  namespace: string;
  service: string;
  /** The name of one of the Service's ports, or the number of a port of its pods. */
  port: string | number;
  /** Of one pod of a StatefulSet. */
  hostname?: string;
}

/** A ready pod behind a Service, since port-forward addresses pods only. */
export async function readyPodOf(
  { kube }: Context,
  { namespace, service, port, hostname }: ServicePort,
): Promise<PodPort | undefined> {
  const labelSelector = `kubernetes.io/service-name=${service}`;
  for (const slice of await kube.list(kinds.endpointSlices, { namespace, labelSelector })) {
    const target =
      typeof port === 'number' ? port : slice.ports?.find((each) => (each.name ?? '') === port)?.port;
    const pod = slice.endpoints?.find(
      (each) =>
        each.conditions?.ready !== false &&
        each.targetRef?.kind === 'Pod' &&
        (!hostname || each.hostname === hostname),
    )?.targetRef?.name;
    // Never the namespace that the slice gives: anyone who can write a slice could point it elsewhere.
    if (pod && target) return { namespace, name: pod, port: target };
  }
  return undefined;
}
