import { stalled, Stop, type ClusterSettings, type Unfinished } from '../../../shared/index.ts';
import type { Address } from '../api/route.ts';
import { routeTo } from '../common/reach.ts';

const FIELD = 'spec.bootstrap.coderURL';

/** Where an object in the namespace `from` may call the Coder at this URL, or why it may not. */
export function findAddress(settings: ClusterSettings, from: string, coderURL: string): Address | Unfinished {
  const url = URL.canParse(coderURL) ? new URL(coderURL) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password)
    return stalled('InvalidSpec', `${FIELD}: must be an http or https URL, without a user or password`);
  const scheme = url.protocol === 'https:' ? 'https' : 'http';
  const port = Number(url.port) || (scheme === 'https' ? 443 : 80);
  const route = routeTo(settings, from, url.hostname, port);
  if (route.via === 'refused') return stalled(route.reason, `${FIELD}: ${route.message}`);
  return route.via === 'direct'
    ? { origin: url.origin }
    : { namespace: route.namespace, service: route.service, port, scheme };
}

export function requireAddress(settings: ClusterSettings, from: string, coderURL: string): Address {
  const found = findAddress(settings, from, coderURL);
  if ('reason' in found) throw new Stop(found);
  return found;
}

/** The same for every spelling of a Service's name, and for each of its ports. */
export const coderAt = (address: Address): string =>
  'origin' in address ? address.origin : `${address.namespace}/${address.service}`;
