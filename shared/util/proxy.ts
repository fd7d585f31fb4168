import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { InputError } from './errors.ts';

type Environment = Record<string, string | undefined>;

const DEFAULT_PORTS: Record<string, number> = {
  'http:': 80,
  'https:': 443,
  'socks5:': 1080,
  'socks5h:': 1080,
};
const NEVER_PROXIED = ['127.0.0.0/8', '::1'];

/** The host without the brackets of an IPv6 address, and the port that the scheme implies. */
export const addressOf = (url: URL): { host: string; port: number } => ({
  host: url.hostname.replace(/^\[|\]$/g, ''),
  port: Number(url.port || DEFAULT_PORTS[url.protocol]),
});

/** The error does not quote the text, which may hold a password. */
export function parseProxy(text: string, setting: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && url.protocol in DEFAULT_PORTS) return url;
  throw new InputError(`${setting} must look like http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT`);
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  return username || password ? { 'proxy-authorization': `Basic ${pair.toString('base64')}` } : {};
}

/** The proxy that the environment names for an address, by the rules that kubectl follows. */
export function proxyFromEnvironment(target: URL, env: Environment = process.env): URL | undefined {
  const read = (name: string): string => (env[name] || env[name.toLowerCase()] || '').trim();
  const name = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = read(name);
  if (!proxy || target.hostname === 'localhost') return undefined;
  const exceptions = [...NEVER_PROXIED, ...read('NO_PROXY').toLowerCase().split(',')];
  if (exceptions.some((entry) => covers(entry.trim(), addressOf(target)))) return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, name);
}

function covers(entry: string, { host, port }: { host: string; port: number }): boolean {
  if (entry === '*') return true;
  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  const name = bracketed ?? plain ?? entry;
  if (isIP(host)) return inRange(host, name);
  const domain = name.replace(/^\*(?=\.)/, '');
  return domain !== '' && (host === domain || host.endsWith(domain.startsWith('.') ? domain : `.${domain}`));
}

function inRange(address: string, range: string): boolean {
  const [network = '', prefix] = range.split('/');
  const version = isIP(network);
  const [family, bits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const length = prefix === undefined ? bits : /^\d+$/.test(prefix) ? Number(prefix) : Infinity;
  if (version !== isIP(address) || length > bits) return false;
  const list = new BlockList();
  list.addSubnet(network, length, family);
  return list.check(address, family);
}
