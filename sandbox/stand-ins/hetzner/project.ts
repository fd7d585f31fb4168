import * as z from 'zod';
import { timestamp } from '../../../shared/util/duration.ts';
import { images, locationNamed, serverTypes, type Image, type ServerType } from './catalogue.ts';
import { checkLabels, found, HOST_NAME, invalid, Refusal } from './protocol.ts';

export const NETWORK_ID = 4711;
export const FIREWALL_ID = 38;
export const SSH_KEY_ID = 2323;

const labelMap = z.record(z.string(), z.string()).default({});
const serverOrder = z.strictObject({
  name: z.string().regex(HOST_NAME),
  server_type: z.string(),
  image: z.coerce.string(),
  location: z.string().default('fsn1'),
  labels: labelMap,
  networks: z.array(z.int()).default([]),
  firewalls: z.array(z.object({ firewall: z.int() })).default([]),
  ssh_keys: z.array(z.union([z.int(), z.string()])).default([]),
  user_data: z
    .string()
    .refine((text) => Buffer.byteLength(text) <= 32_768)
    .optional(),
  placement_group: z.int().optional(),
  public_net: z
    .object({ enable_ipv4: z.boolean().default(true), enable_ipv6: z.boolean().default(true) })
    .prefault({}),
});
const groupOrder = z.strictObject({ name: z.string().min(1), type: z.literal('spread'), labels: labelMap });

function parsed<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (!result.success) throw invalid(String(result.error.issues[0]?.path[0] ?? 'body'));
  return result.data;
}

export type Server = ReturnType<typeof serverFor>;
export type Group = z.infer<typeof groupOrder> & { id: number; created: string; servers: number[] };
type ActionError = { code: string; message: string };

export interface Action {
  id: number;
  command: string;
  status: string;
  progress: number;
  started: string;
  finished: string | null;
  error: ActionError | null;
  resources: { id: number; type: string }[];
}

let projects = 0;

/** The state of a stand-in Hetzner project. Tests may read and change any of it. */
export class Project {
  now: () => number = Date.now;
  /** How long a server takes to start, and to go. */
  bootMs = 0;
  deleteMs = 0;
  serverLimit = Infinity;
  groupLimit = 50;
  /** `shared` or `dedicated`. */
  readonly spentCoreQuotas = new Set<string>();
  /** `cx23` for everywhere, or `cx23@nbg1`. */
  readonly soldOut = new Set<string>();
  /** Each entry fails one create action, after its request was accepted. */
  readonly failingActions: ActionError[] = [];

  readonly types = serverTypes();
  readonly images = images();
  readonly networks = new Set([NETWORK_ID]);
  readonly firewalls = new Set([FIREWALL_ID]);
  readonly sshKeys = new Set([SSH_KEY_ID]);
  readonly servers = new Map<number, Server>();
  readonly groups = new Map<number, Group>();
  readonly actions = new Map<number, Action>();
  /** Beyond 32 bits, as real IDs can be, and not shared with another project. */
  #lastId = 5_000_000_000 + 1_000_000 * projects++;
  #pending: { atMs: number; run(): void }[] = [];

  /** Lets happen whatever is due. */
  advance(): void {
    const nowMs = this.now();
    const due = this.#pending.filter(({ atMs }) => atMs <= nowMs);
    this.#pending = this.#pending.filter(({ atMs }) => atMs > nowMs);
    for (const each of due) each.run();
  }

  serverNamed(name: string): Server | undefined {
    this.advance();
    return [...this.servers.values()].find((server) => server.name === name);
  }

  createServer(body: unknown) {
    const order = parsed(serverOrder, body);
    const { type, image, group } = this.#check(order);
    const server = serverFor(++this.#lastId, timestamp(this.now()), order, type, image);
    this.servers.set(server.id, server);
    group?.servers.push(server.id);
    const error = this.failingActions.shift();
    const move = (from: string, to: string) => () => {
      if (server.status === from) server.status = to;
    };
    const created = move('initializing', error ? 'off' : 'starting');
    return {
      server,
      action: this.#act('create_server', server, this.bootMs / 2, created, error),
      next_actions: [this.#act('start_server', server, this.bootMs, move('starting', 'running'))],
      root_password: order.ssh_keys.length > 0 ? null : `root-password-${server.id}`,
    };
  }

  deleteServer(id: number): Action {
    const server = found(this.servers.get(id), 'server');
    if (server.protection.delete) throw new Refusal(423, 'protected', 'server is protected');
    if (server.status === 'deleting') throw new Refusal(423, 'locked', 'server is locked');
    server.status = 'deleting';
    return this.#act('delete_server', server, this.deleteMs, () => {
      this.servers.delete(id);
      for (const group of this.groups.values()) group.servers = group.servers.filter((each) => each !== id);
    });
  }

  createGroup(body: unknown): Group {
    const order = parsed(groupOrder, body);
    checkLabels(order.labels);
    if ([...this.groups.values()].some(({ name }) => name === order.name)) throw nameTaken('placement group');
    if (this.groups.size >= this.groupLimit) throw overLimit('placement_group_limit');
    const group = { ...order, id: ++this.#lastId, created: timestamp(this.now()), servers: [] };
    this.groups.set(group.id, group);
    return group;
  }

  deleteGroup(id: number): void {
    if (found(this.groups.get(id), 'placement group').servers.length > 0)
      throw new Refusal(422, 'service_error', 'placement group is not empty');
    this.groups.delete(id);
  }

  #check(order: z.infer<typeof serverOrder>) {
    const { location, public_net: net } = order;
    checkLabels(order.labels);
    if (this.serverNamed(order.name)) throw nameTaken('server');
    const type = this.types.find(({ name }) => name === order.server_type);
    if (!type) throw invalid('server_type');
    const image = this.images.find(
      ({ id, name, architecture }) =>
        [String(id), name].includes(order.image) && architecture === type.architecture,
    );
    if (image?.status !== 'available') throw invalid('image');
    if (image.disk_size > type.disk) throw invalid('image', 'image disk is bigger than server type disk');
    if (!type.locations.some(({ name }) => name === location))
      throw invalid('location', 'unsupported location for server type');
    if (!order.networks.every((id) => this.networks.has(id))) throw invalid('networks');
    if (!order.firewalls.every(({ firewall }) => this.firewalls.has(firewall))) throw invalid('firewalls');
    if (!order.ssh_keys.every((id) => this.sshKeys.has(Number(id)))) throw invalid('ssh_keys');
    if (order.firewalls.length > 0 && !net.enable_ipv4 && !net.enable_ipv6)
      throw new Refusal(422, 'private_net_only_server', 'a firewall needs a public interface');
    const group = this.groups.get(order.placement_group ?? 0);
    if (order.placement_group && !group) throw invalid('placement_group');
    if (group && group.servers.length >= 10)
      throw new Refusal(422, 'placement_group_member_limit_reached', 'placement group is full');
    if (this.servers.size >= this.serverLimit) throw overLimit('server_limit');
    if (this.spentCoreQuotas.has(type.cpu_type)) throw overLimit(`${type.cpu_type}_core_limit`);
    const flagged = type.locations.some(({ name, available }) => name === location && !available);
    if (flagged || this.soldOut.has(type.name) || this.soldOut.has(`${type.name}@${location}`))
      throw new Refusal(412, 'resource_unavailable', 'the server type is unavailable in this location');
    return { type, image, group };
  }

  #act(command: string, server: Server, takesMs: number, effect: () => void, error?: ActionError): Action {
    const action: Action = {
      id: ++this.#lastId,
      command,
      status: 'running',
      progress: 0,
      started: timestamp(this.now()),
      finished: null,
      error: null,
      resources: [{ id: server.id, type: 'server' }],
    };
    this.actions.set(action.id, action);
    const run = (): void => {
      const ending = error ? { status: 'error', error } : { status: 'success' };
      Object.assign(action, ending, { progress: 100, finished: timestamp(this.now()) });
      effect();
    };
    if (takesMs === 0) run();
    else this.#pending.push({ atMs: this.now() + takesMs, run });
    return action;
  }
}

const nameTaken = (what: string): Refusal =>
  new Refusal(409, 'uniqueness_error', `${what} name is already used`, { fields: [{ name: 'name' }] });

const overLimit = (name: string): Refusal =>
  new Refusal(403, 'resource_limit_exceeded', 'project limit exceeded', { limits: [{ name }] });

function serverFor(
  id: number,
  created: string,
  order: z.infer<typeof serverOrder>,
  type: ServerType,
  image: Image,
) {
  const host = (id % 250) + 2;
  return {
    id,
    name: order.name,
    status: 'initializing',
    created,
    labels: order.labels,
    server_type: type,
    image: image as Image | null,
    location: locationNamed(order.location),
    private_net: order.networks.map((network) => ({ network, ip: `10.0.1.${host}`, alias_ips: [] })),
    public_net: {
      ipv4: order.public_net.enable_ipv4 ? { ip: `203.0.113.${host}`, blocked: false, dns_ptr: '' } : null,
      ipv6: order.public_net.enable_ipv6
        ? { ip: `2001:db8:${host}::/64`, blocked: false, dns_ptr: [] }
        : null,
      floating_ips: [],
      firewalls: order.firewalls.map(({ firewall }) => ({ id: firewall, status: 'applied' })),
    },
    protection: { delete: false, rebuild: false },
    primary_disk_size: type.disk,
    locked: false,
    rescue_enabled: false,
    backup_window: null,
    iso: null,
    included_traffic: null,
    ingoing_traffic: null,
    outgoing_traffic: null,
  };
}
