import { SECOND } from '../../../shared/util/duration.ts';
import { StandInServer, type StandInRequest, type StandInResponse } from '../http.ts';
import { LONG_AGO, pricingOf } from './catalogue.ts';
import { Project } from './project.ts';
import { errorReply, found, invalid, pageOf, Refusal } from './protocol.ts';

const HOURLY_LIMIT = 3600;

/** A stand-in for the Hetzner Cloud API, with one project and one token. */
export class StandInHetzner extends StandInServer {
  readonly project = new Project();
  token = 'stand-in-hetzner-token';
  #allowance = { remaining: HOURLY_LIMIT, atMs: 0 };

  get endpoint(): string {
    return `${this.url}/v1`;
  }

  /** Requests left in the allowance, which refills at one a second. */
  get remaining(): number {
    const { remaining, atMs } = this.#allowance;
    return Math.min(HOURLY_LIMIT, remaining + Math.max(0, this.project.now() - atMs) / SECOND);
  }

  set remaining(remaining: number) {
    this.#allowance = { remaining, atMs: this.project.now() };
  }

  /** For tests that live many hours' worth of requests in a minute. */
  refill(): void {
    this.remaining = HOURLY_LIMIT;
  }

  protected answer(request: StandInRequest): StandInResponse {
    if (request.headers.authorization !== `Bearer ${this.token}`)
      return errorReply(401, 'unauthorized', 'unable to authenticate');
    const allowed = this.remaining >= 1;
    if (allowed) this.remaining -= 1;
    const headers = {
      'ratelimit-limit': String(HOURLY_LIMIT),
      'ratelimit-remaining': String(Math.floor(this.remaining)),
      'ratelimit-reset': String(Math.ceil(this.project.now() / SECOND + HOURLY_LIMIT - this.remaining)),
    };
    try {
      if (!allowed) throw new Refusal(429, 'rate_limit_exceeded', 'limit of 3600 requests per hour reached');
      this.project.advance();
      // A copy, so that the log of calls keeps what was really sent.
      const body = structuredClone(this.#route(request));
      return { status: !body ? 204 : request.method === 'POST' ? 201 : 200, body, headers };
    } catch (error) {
      if (error instanceof Refusal) return { ...error.response, headers };
      throw error;
    }
  }

  #route({ method, path, query, body }: StandInRequest): object | undefined {
    const { project } = this;
    const id = Number(/\/(\d+)$/.exec(path)?.[1]);
    const basics = (ids: Set<number>, what: string) =>
      found(ids.has(id) ? { id, name: `${what}-${id}`, created: LONG_AGO, labels: {} } : undefined, what);

    switch (`${method} ${path.replace(/\/\d+$/, '/ID')}`) {
      case 'GET /v1/server_types':
        return pageOf('server_types', project.types, query, ['name']);
      case 'GET /v1/pricing':
        return { pricing: pricingOf(project.types) };
      case 'GET /v1/images':
        return pageOf('images', project.images, query, ['name', 'type', 'status', 'architecture']);
      case 'GET /v1/servers':
        return pageOf('servers', [...project.servers.values()], query, ['name', 'status']);
      case 'GET /v1/servers/ID':
        return { server: found(project.servers.get(id), 'server') };
      case 'POST /v1/servers':
        return project.createServer(body);
      case 'DELETE /v1/servers/ID':
        return { action: project.deleteServer(id) };
      case 'GET /v1/actions':
        if (!query.has('id')) throw invalid('id');
        return { actions: query.getAll('id').flatMap((each) => project.actions.get(Number(each)) ?? []) };
      case 'GET /v1/actions/ID':
        return { action: found(project.actions.get(id), 'action') };
      case 'GET /v1/placement_groups':
        return pageOf('placement_groups', [...project.groups.values()], query, ['name', 'type']);
      case 'POST /v1/placement_groups':
        return { placement_group: project.createGroup(body) };
      case 'DELETE /v1/placement_groups/ID':
        project.deleteGroup(id);
        return undefined;
      case 'GET /v1/networks/ID': {
        const layout = { ip_range: '10.0.0.0/16', subnets: [], routes: [], servers: [] };
        const switches = { protection: { delete: false }, expose_routes_to_vswitch: false };
        return { network: { ...basics(project.networks, 'network'), ...layout, ...switches } };
      }
      case 'GET /v1/firewalls/ID':
        return { firewall: { ...basics(project.firewalls, 'firewall'), rules: [], applied_to: [] } };
      case 'GET /v1/ssh_keys/ID':
        return { ssh_key: { ...basics(project.sshKeys, 'ssh_key'), fingerprint: '00', public_key: 'none' } };
      default:
        throw new Refusal(501, 'not_implemented', `the stand-in does not serve ${method} ${path}`);
    }
  }
}
