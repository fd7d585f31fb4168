import * as z from 'zod';
import { failed, kinds, stalled, Stop, together, type KubeObject } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { NETWORK_STATUS, networkDefinitions, type NetworkDefinition } from './companions.ts';
import type { Problem } from './conditions.ts';
import type { Pass } from './declaration.ts';
import { missing } from './report.ts';

/** Linux allows no more. */
const MAX_INTERFACE_NAME = 15;

const withGateway = z.object({ ipam: z.object({ gateway: z.string().min(1) }) });
const networkStatus = z.array(z.object({ name: z.string(), ips: z.array(z.string()).nullish() }));

/** One entry of the pod's networks annotation. */
export function selectionFor({ metadata: { name, namespace }, spec }: NetworkDefinition) {
  const config = parseJson(spec?.config || '{}');
  if (config === undefined)
    throw new Stop(
      stalled('InputIncomplete', `spec.config of NetworkAttachmentDefinition ${name} is not JSON`),
    );
  const gateway = withGateway.safeParse(config).data?.ipam.gateway;
  return {
    name,
    namespace,
    interface: name.slice(0, MAX_INTERFACE_NAME),
    'default-route': gateway && [gateway],
  };
}

export async function networksAnnotation({ kube, object }: Pass): Promise<string> {
  const selections = await together(
    (object.spec.networkAttachments ?? []).map(async (name) => {
      const definition = await kube.get(networkDefinitions, name, object.metadata.namespace);
      if (!definition) throw missing('Warning', `NetworkAttachment resources missing: ${name}`);
      return selectionFor(definition);
    }),
  );
  return JSON.stringify(selections);
}

function addressesOf(agents: readonly KubeObject[]): Map<string, string[]> {
  const addresses = new Map<string, string[]>();
  for (const { metadata } of agents) {
    const { data } = networkStatus.safeParse(parseJson(metadata.annotations?.[NETWORK_STATUS] || '[]'));
    if (!data)
      throw new Stop(
        stalled('NetworksNotAttached', `pod ${metadata.name} has a malformed ${NETWORK_STATUS}`),
      );
    for (const { name, ips } of data) addresses.set(name, [...(addresses.get(name) ?? []), ...(ips ?? [])]);
  }
  return addresses;
}

/** Puts the pods' addresses in the status, and says whether every attachment has enough of them. */
export async function checkPodNetworks(
  { kube, object, status }: Pass,
  readyReplicas: number,
): Promise<true | Problem> {
  const { name, namespace } = object.metadata;
  const wanted = object.spec.networkAttachments ?? [];
  const agents =
    wanted.length > 0
      ? await kube.list(kinds.pods, { namespace, labelSelector: `service=${name}`, metadataOnly: true })
      : [];
  const addresses = addressesOf(agents);
  status.set({ networkAttachments: addresses.size > 0 ? Object.fromEntries(addresses) : undefined });

  const attached = (network: string): boolean => {
    const ips = addresses.get(`${namespace}/${network}`);
    return !!ips && ips.length >= readyReplicas;
  };
  if (wanted.every(attached)) return true;
  if (readyReplicas === 0) return { severity: 'Info', message: 'NetworkAttachments in progress' };
  const cause = `not all pods have interfaces with ips as configured in NetworkAttachments: [${wanted.join(' ')}]`;
  throw new Stop(failed('NetworksNotAttached', cause));
}
