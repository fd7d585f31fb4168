import { randomUUID } from 'node:crypto';
import type { Server } from 'node:https';
import type { SecureContextOptions } from 'node:tls';
import { listenOnLoopback } from '../../control-plane/daemon.ts';
import { StandInServer, type StandInRequest, type StandInResponse } from '../http.ts';
import { KeyStore } from './keys.ts';
import { LicenseStore } from './licenses.ts';
import { ProxyStore } from './proxies.ts';
import { refuse, ROUTE_NOT_FOUND } from './replies.ts';
import { OVER_TLS, tlsFrontOf } from './tls.ts';

export type Role = 'owner' | 'admin' | 'member';
type Entitlement = 'entitled' | 'grace_period' | 'not_entitled';

/** A stand-in for one Coder deployment. It follows Coder's HTTP contract and runs nothing. */
export class StandInCoder extends StandInServer {
  /** The first is the default one. */
  readonly organizations = [{ id: randomUUID() as string, name: 'coder' }];
  readonly keys = new KeyStore();
  readonly licenses = new LicenseStore();
  readonly proxies = new ProxyStore();
  /** Session tokens, by the role of their user. */
  readonly tokens = new Map<string, Role>();
  /** What it is entitled to, besides what uploaded licences grant. */
  features: Record<string, Entitlement> = { external_provisioner_daemons: 'entitled' };
  /** Requests a minute for each path and caller. */
  rateLimit = 512;
  /** `CODER_ACCESS_URL` and `CODER_REDIRECT_TO_ACCESS_URL`. */
  accessURL = 'http://localhost:3000';
  redirectsToAccessURL = false;
  /** Set by `serveTls`. */
  tlsPort: number | undefined;
  #tls: Server | undefined;
  readonly #windows = new Map<string, { resetAt: number; used: number }>();

  /** Asked about a token that is not in `tokens`. */
  lookUpToken: (token: string) => Promise<Role | undefined> = async () => undefined;

  async serveTls(certificate: SecureContextOptions): Promise<void> {
    if (this.#tls) return this.#tls.setSecureContext(certificate);
    this.#tls = tlsFrontOf(this.port, certificate);
    this.tlsPort = await listenOnLoopback(this.#tls);
  }

  override stop(): void {
    this.#tls?.close().closeAllConnections();
    super.stop();
  }

  protected async answer(request: StandInRequest): Promise<StandInResponse> {
    // The redirect drops the path, as Coder's does.
    if (this.redirectsToAccessURL && !this.#usesAccessURL(request))
      return { status: 307, body: 'Temporary Redirect', headers: { location: this.accessURL } };
    const token = String(request.headers['coder-session-token'] ?? '');
    const role = this.tokens.get(token) ?? (token ? await this.lookUpToken(token) : undefined);
    const bypasses = request.headers['x-coder-bypass-ratelimit'] === 'true';
    if (bypasses && role && role !== 'owner')
      return { status: 428, body: 'only owners may bypass the rate limit' };
    return (
      (bypasses && role ? undefined : this.#limit(`${token} ${request.path}`)) ?? this.#route(request, role)
    );
  }

  /** Coder believes a forwarded host, but not a forwarded scheme. */
  #usesAccessURL({ headers }: StandInRequest): boolean {
    const [scheme, , host] = this.accessURL.split('/');
    return (
      (scheme === 'http:' || OVER_TLS in headers) &&
      [headers.host, headers['x-forwarded-host']].includes(host)
    );
  }

  #route(request: StandInRequest, role: string | undefined): StandInResponse {
    const [first, second, third, fourth] = request.path
      .replace(/^\/api\/v2\//, '')
      .split('/')
      .map(decodeURIComponent);
    if (first === 'buildinfo') return { status: 200, body: { dashboard_url: this.accessURL } };
    if (first === 'entitlements') return { status: 200, body: this.#entitlements() };
    if (first === 'provisionerkeys')
      return this.keys.describe(String(request.headers['coder-provisioner-daemon-key'] ?? ''));
    if (!['organizations', 'licenses', 'workspaceproxies'].includes(first ?? '')) return ROUTE_NOT_FOUND;
    if (!role) return refuse(401, 'The session token is missing, wrong or expired.');
    if (first === 'licenses')
      return role === 'owner' ? this.licenses.answer(request) : refuse(403, 'Forbidden.');
    if (first === 'workspaceproxies') {
      if (!this.#has('workspace_proxy'))
        return refuse(403, 'Workspace Proxy is a Premium feature. Contact sales!');
      return role === 'owner' ? this.proxies.answer(request, second) : refuse(403, 'Forbidden.');
    }

    const organization =
      second === 'default'
        ? this.organizations[0]
        : this.organizations.find(({ id, name }) => id === second || name === second?.toLowerCase());
    if (!organization) return refuse(404, 'No such organization.');
    if (third === undefined) return { status: 200, body: organization };
    if (third !== 'provisionerkeys') return ROUTE_NOT_FOUND;
    if (!this.#has('external_provisioner_daemons')) {
      return refuse(403, 'External Provisioner Daemons is a Premium feature. Contact sales!');
    }
    return role === 'member' ? refuse(403, 'Forbidden.') : this.keys.answer(request, organization.id, fourth);
  }

  #allFeatures(): Record<string, Entitlement> {
    return {
      ...this.features,
      ...Object.fromEntries(this.licenses.features.map((name) => [name, 'entitled'])),
    };
  }

  #has(feature: string): boolean {
    return (this.#allFeatures()[feature] ?? 'not_entitled') !== 'not_entitled';
  }

  #entitlements() {
    const features = Object.entries(this.#allFeatures()).map(
      ([name, entitlement]) => [name, { entitlement, enabled: entitlement !== 'not_entitled' }] as const,
    );
    return {
      features: Object.fromEntries(features),
      has_license: features.some(([, each]) => each.enabled),
      trial: false,
    };
  }

  #limit(caller: string): StandInResponse | undefined {
    const now = Date.now();
    const open = this.#windows.get(caller);
    const window = open && open.resetAt > now ? open : { resetAt: now + 60_000, used: 0 };
    this.#windows.set(caller, window);
    if (++window.used <= this.rateLimit) return undefined;
    const headers = {
      'retry-after': String(Math.ceil((window.resetAt - now) / 1000)),
      'x-ratelimit-limit': String(this.rateLimit),
      'x-ratelimit-remaining': '0',
      'x-ratelimit-reset': String(Math.ceil(window.resetAt / 1000)),
    };
    return { ...refuse(429, 'Too many requests.'), headers };
  }
}
