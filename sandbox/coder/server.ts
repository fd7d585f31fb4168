import { randomUUID } from 'node:crypto';
import { StandInServer, type StandInRequest, type StandInResponse } from '../http.ts';
import { KeyStore } from './keys.ts';
import { refuse, ROUTE_NOT_FOUND } from './replies.ts';

type Entitlement = 'entitled' | 'grace_period' | 'not_entitled';

/** A stand-in for one Coder deployment. It follows Coder's HTTP contract and runs nothing. */
export class StandInCoder extends StandInServer {
  /** The first is the default one. */
  readonly organizations = [{ id: randomUUID() as string, name: 'coder' }];
  readonly keys = new KeyStore();
  /** Session tokens, by the role of their user. */
  readonly tokens = new Map<string, 'owner' | 'admin' | 'member'>();
  features: Record<string, Entitlement> = { external_provisioner_daemons: 'entitled' };
  /** Requests a minute for each path and caller. */
  rateLimit = 512;
  readonly #windows = new Map<string, { resetAt: number; used: number }>();

  protected answer(request: StandInRequest): StandInResponse {
    const token = String(request.headers['coder-session-token'] ?? '');
    const role = this.tokens.get(token);
    const bypasses = request.headers['x-coder-bypass-ratelimit'] === 'true';
    if (bypasses && role && role !== 'owner')
      return { status: 428, body: 'only owners may bypass the rate limit' };
    return (
      (bypasses && role ? undefined : this.#limit(`${token} ${request.path}`)) ?? this.#route(request, role)
    );
  }

  #route(request: StandInRequest, role: string | undefined): StandInResponse {
    const [first, second, third, fourth] = request.path
      .replace(/^\/api\/v2\//, '')
      .split('/')
      .map(decodeURIComponent);
    if (first === 'entitlements') return { status: 200, body: this.#entitlements() };
    if (first === 'provisionerkeys')
      return this.keys.describe(String(request.headers['coder-provisioner-daemon-key'] ?? ''));
    if (first !== 'organizations') return ROUTE_NOT_FOUND;
    if (!role) return refuse(401, 'The session token is missing, wrong or expired.');

    const organization =
      second === 'default'
        ? this.organizations[0]
        : this.organizations.find(({ id, name }) => id === second || name === second?.toLowerCase());
    if (!organization) return refuse(404, 'No such organization.');
    if (third === undefined) return { status: 200, body: organization };
    if (third !== 'provisionerkeys') return ROUTE_NOT_FOUND;
    if ((this.features.external_provisioner_daemons ?? 'not_entitled') === 'not_entitled') {
      return refuse(403, 'External Provisioner Daemons is a Premium feature. Contact sales!');
    }
    return role === 'member' ? refuse(403, 'Forbidden.') : this.keys.answer(request, organization.id, fourth);
  }

  #entitlements() {
    const features = Object.entries(this.features).map(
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
