import { existsSync, readFileSync } from 'node:fs';
import type https from 'node:https';
import type { Agents } from '../util/agent.ts';
import { messageOf, OutboardError } from '../util/errors.ts';
import { parseProxy, proxyFromEnvironment } from '../util/proxy.ts';
import { caOf, dataOrFile, type Credential, type SignIn } from './credential.ts';
import type { Access, User } from './kubeconfig-schema.ts';

/** What it takes to reach the API server, for protocols that the connection does not speak itself. */
export interface Endpoint {
  server: URL;
  options: Omit<https.RequestOptions, 'headers'> & { headers: Record<string, string | string[]> };
  /** The proxy's address without its credentials. `options.agent` goes through it. */
  proxy?: string;
  /** When the credential ends, if it says so. */
  expiresAt?: number;
}

const IDLE_MS = 45_000;

/** Debian and Alpine, Red Hat, SUSE, macOS. */
const SYSTEM_CA_FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

export async function endpointOf(
  access: Access,
  { agents, connectTimeoutMs, ...signIn }: SignIn & { agents: Agents; connectTimeoutMs: number },
): Promise<Endpoint> {
  const { cluster, user } = access;
  const server = new URL(cluster.server);
  const secure = server.protocol === 'https:';
  const unverified = cluster['insecure-skip-tls-verify'];
  const proxy = cluster['proxy-url']
    ? parseProxy(cluster['proxy-url'], 'proxy-url')
    : proxyFromEnvironment(server);
  const ca = secure ? caOf(cluster) : undefined;
  // Credentials travel in the clear only where the kubeconfig has given up on security.
  const credential = secure || unverified ? await credentialOf(access, signIn) : {};
  const { authorization, cert, key, expiresAt } = credential;
  const trusted = secure && !ca && access.origin ? systemCas() : undefined;
  const options = {
    agent: agents.for({ secure, proxy, connectTimeoutMs, idleMs: IDLE_MS, ca: trusted }),
    headers: {
      ...(authorization && { Authorization: authorization }),
      ...impersonation(user),
      ...(cluster['disable-compression'] && { 'accept-encoding': 'identity' }),
    },
    // kubectl trusts every certificate of the CA field, also one that is not a root.
    ...(ca && { ca, allowPartialTrustChain: true }),
    ...(cert && { cert, key }),
    ...(unverified && { rejectUnauthorized: false }),
    ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
  };
  return { server, options, proxy: proxy && `${proxy.protocol}//${proxy.host}`, expiresAt };
}

/** Credentials that are written in the entry come first. With any of them, kubectl runs no plugin. */
async function credentialOf(access: Access, signIn: SignIn): Promise<Credential> {
  const { user } = access;
  const cert = dataOrFile(user, 'client-certificate');
  const key = cert && dataOrFile(user, 'client-key');
  if (cert && !key) throw new OutboardError('the client certificate has no client-key');
  const authorization = writtenAuthorization(user);
  if (user.exec && !authorization && !cert)
    return (await import('./exec-plugin.ts')).execCredential(user.exec, access.cluster, signIn);
  if (user['auth-provider'] && !authorization)
    return { cert, key, ...(await (await import('./auth-provider.ts')).providedCredential(access, signIn)) };
  return { authorization, cert, key };
}

function writtenAuthorization(user: User): string | undefined {
  const { username, password, tokenFile = user['token-file'] } = user;
  let token = user.token?.trim();
  try {
    // The file wins, because it is the one that gets rotated.
    if (tokenFile) token = readFileSync(tokenFile, 'utf8').trim() || token;
  } catch (cause) {
    if (!token) throw new OutboardError(`tokenFile: ${messageOf(cause)}`, { cause });
  }
  if (token) return `Bearer ${token}`;
  return username && `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}`;
}

function impersonation(user: User): Record<string, string[]> {
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) =>
      [`Extra-${encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29')}`, values] as const,
  );
  const fields = [
    ['User', user.as],
    ['Uid', user['as-uid']],
    ['Group', user['as-groups']],
    ...extras,
  ] as const;
  return Object.fromEntries(
    fields.flatMap(([name, given = []]) => {
      // Node writes a header as Latin-1, and the API server reads it as UTF-8.
      const values = [given].flat().map((value) => Buffer.from(value).toString('latin1'));
      return values.length > 0 ? [[`Impersonate-${name}`, values]] : [];
    }),
  );
}

/** With no CA in the kubeconfig, kubectl trusts the system's CAs, and Node would trust only its own list. */
function systemCas(): string[] | undefined {
  const { SSL_CERT_FILE: named, NODE_EXTRA_CA_CERTS: extra } = process.env;
  const system = [named, ...SYSTEM_CA_FILES].find((file) => file && existsSync(file));
  if (!system) return undefined;
  return [system, extra].flatMap((file) => (file && existsSync(file) ? [readFileSync(file, 'utf8')] : []));
}
