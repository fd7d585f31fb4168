import { SECOND, type Text } from '../../../shared/index.ts';
import { ARCH, NODE_POOL } from '../../karpenter/apis/labels.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import type { LaunchRequest } from '../../karpenter/cloud/provider.ts';
import type { Account } from '../api/account.ts';
import type { Hetzner } from '../api/client.ts';
import { firewallsOf, type HCloudNodeClass } from '../api/node-class.ts';
import { createdServer } from '../api/schemas.ts';
import { currencyOf } from './catalogue.ts';
import { CLAIM, ownerLabels } from './server-labels.ts';

export interface Order extends LaunchRequest<HCloudNodeClass> {
  userData?: Text;
  group?: number;
}

export function serverRequestOf(account: Account, order: Order) {
  const { name, labels } = order.claim.metadata;
  const { spec, status } = order.nodeClass;
  const wanted = order.type.labels[ARCH] === 'arm64' ? 'arm' : 'x86';
  const image = status?.resolvedImages?.find(({ architecture }) => architecture === wanted);
  return {
    // Hetzner has no idempotency key, so the unique name is the only guard against buying twice.
    name,
    server_type: order.type.name,
    location: order.offering.zone,
    image: String(image?.imageID),
    networks: [spec.networkID],
    firewalls: firewallsOf(spec).map((firewall) => ({ firewall })),
    ssh_keys: spec.sshKeyIDs,
    labels: { ...spec.labels, ...ownerLabels(account, labels?.[NODE_POOL]), [CLAIM]: name },
    user_data: order.userData,
    placement_group: order.group,
    public_net: { enable_ipv4: spec.enablePublicIPv4, enable_ipv6: spec.enablePublicIPv6 },
  };
}

/** The reply means accepted, not built: its actions can still fail. */
export async function placeOrder(hetzner: Hetzner, order: Order) {
  const { metrics, now } = hetzner.context;
  const body = serverRequestOf(hetzner.account, order);
  const price = formatPrice(order.offering.price, await currencyOf(hetzner));
  const words = `create a ${body.server_type} in ${body.location} at ${price} an hour, named ${body.name}`;
  const startedMs = now();
  let result = 'error';
  try {
    const reply = await hetzner.request({ method: 'POST', path: '/servers', body, words }, createdServer);
    result = 'success';
    const actions = [reply.action, ...(reply.next_actions ?? [])].filter(
      ({ status }) => status !== 'success',
    );
    return { server: reply.server, actions: actions.map(({ id }) => id) };
  } finally {
    metrics.count('karpenter_hetzner_server_create_total', { result });
    metrics.observe('karpenter_hetzner_server_create_duration_seconds', (now() - startedMs) / SECOND);
  }
}
