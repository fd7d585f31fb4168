import { SECOND } from '../../../shared/duration.ts';
import type { Text } from '../../../shared/secret.ts';
import type { Account } from '../api/account.ts';
import type { Hetzner } from '../api/client.ts';
import { createdServer } from '../api/schemas.ts';
import { currencyOf } from '../catalogue.ts';
import type { NodeClaim, NodeClass } from '../kinds.ts';
import { NODE_POOL } from '../labels.ts';
import { firewallsOf } from '../node-class/schema.ts';
import { CLAIM, ownerLabels } from '../server-labels.ts';
import type { Choice } from './choose.ts';

export interface Order extends Choice {
  claim: NodeClaim;
  nodeClass: NodeClass;
  userData?: Text;
  group?: number;
}

export function serverRequestOf(account: Account, order: Order) {
  const { name, labels } = order.claim.metadata;
  const { spec, status } = order.nodeClass;
  const image = status?.resolvedImages?.find(({ architecture }) => architecture === order.type.architecture);
  return {
    // Hetzner has no idempotency key. That names are unique is the only guard against buying twice.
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

function priceInWords(price: number, currency = "in the project's currency"): string {
  const symbol = { EUR: '€', USD: '$' }[currency];
  return symbol ? symbol + price.toFixed(4) : `${price.toFixed(4)} ${currency}`;
}

/** The reply means accepted, not built: its actions can still fail. */
export async function placeOrder(hetzner: Hetzner, order: Order) {
  const { metrics, now } = hetzner.context;
  const body = serverRequestOf(hetzner.account, order);
  const price = priceInWords(order.offering.price, await currencyOf(hetzner));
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
