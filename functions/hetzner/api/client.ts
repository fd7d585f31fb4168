import * as z from 'zod';
import { expose, sendHttp, succeeded, type Context, type Reply } from '../../../shared/index.ts';
import { describeIssues, OutboardError } from '../../../shared/util/errors.ts';
import { isJsonObject, type JsonObject } from '../../../shared/util/json.ts';
import { accountOf, type Account } from './account.ts';
import { Budget, type Urgency } from './budget.ts';
import { HetznerError, means } from './errors.ts';
import { paging } from './schemas.ts';

const PAGE_SIZE = 50;

export interface Request {
  method?: 'POST' | 'DELETE';
  path: string;
  query?: Record<string, string | number | number[] | undefined>;
  body?: JsonObject;
  words: string;
  /** The body that `plan` goes on with: see `Operation.assume`. */
  assume?: unknown;
}

type MeteredReply = Reply & { remaining?: number };

/** Hetzner's API for one pass. A refusal throws `HetznerError`; a spent allowance ends the pass with a wait. */
export class Hetzner {
  readonly context: Context;
  readonly account: Account;
  readonly #urgency: Urgency;
  readonly #budget: Budget;

  constructor(context: Context, urgency: Urgency) {
    this.context = context;
    this.account = accountOf(context);
    this.#urgency = urgency;
    this.#budget = new Budget(context, this.account.scope);
  }

  async request<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
    await this.#budget.admit(this.#urgency);
    const reply = await this.#send(request);
    const remaining = reply.status === 429 ? 0 : reply.remaining;
    if (remaining !== undefined) await this.#budget.note(remaining);
    if (reply.status === 429) throw this.#budget.putOff();
    if (!succeeded(reply)) throw new HetznerError(request.words, reply);
    const parsed = schema.safeParse(reply.body);
    if (parsed.success) return parsed.data;
    throw new OutboardError(
      `could not ${request.words}: Hetzner's reply is malformed: ${describeIssues(parsed.error)}`,
    );
  }

  /** Undefined only when Hetzner itself says `not_found`. */
  async find<T>(request: Request, schema: z.ZodType<T>): Promise<T | undefined> {
    try {
      return await this.request(request, schema);
    } catch (error) {
      if (means(error, 'gone')) return undefined;
      throw error;
    }
  }

  /** Every page, or an error. Pages are no snapshot: an item may be missed, so absence needs a `find`. */
  async list<T>(collection: string, item: z.ZodType<T>, query: Request['query'] = {}): Promise<T[]> {
    const words = `list Hetzner's ${collection.replace('_', ' ')}`;
    const schema = z.intersection(paging, z.object({ [collection]: z.array(item) }));
    const items: T[] = [];
    for (let page = 1; ;) {
      const request = { path: `/${collection}`, query: { ...query, page, per_page: PAGE_SIZE }, words };
      const body = await this.request(request, schema);
      items.push(...(body[collection] ?? []));
      const next = body.meta.pagination.next_page;
      if (next === null) return items;
      if (next <= page) throw new OutboardError(`could not ${words}: the page numbers do not advance`);
      page = next;
    }
  }

  async #send({ method, path, query = {}, body, words, assume }: Request): Promise<MeteredReply> {
    const { endpoint, token } = this.account;
    const pairs = Object.entries(query).flatMap(([key, value]) =>
      [value ?? []].flat().map((each) => `${key}=${encodeURIComponent(each)}`),
    );
    const route = pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
    const verb = method ?? 'GET';
    let result = 'error';
    try {
      const reply = await this.context.call<MeteredReply>({
        system: 'hetzner',
        target: `${verb} ${route}`,
        input: body,
        writes: method !== undefined,
        words,
        http: true,
        assume: assume === undefined ? undefined : () => ({ status: 200, body: assume }),
        async run(io) {
          const { reply, headers } = await sendHttp(new URL(endpoint + route), {
            method: verb,
            headers: {
              authorization: `Bearer ${(await io.credential(token)).trim()}`,
              'content-type': 'application/json',
              'user-agent': 'outboard',
            },
            body: body && JSON.stringify(expose(body, io)),
            signal: io.signal,
          });
          if (isJsonObject(reply.body)) delete reply.body.root_password;
          const remaining = Number.parseInt(String(headers['ratelimit-remaining']), 10);
          return Number.isNaN(remaining) ? reply : { ...reply, remaining };
        },
      });
      if (succeeded(reply) || reply.status === 404) result = 'success';
      return reply;
    } finally {
      const operation = `${verb} ${path.replace(/\d+/, '{id}')}`;
      this.context.metrics.count('karpenter_hetzner_hcloud_api_calls_total', { operation, result });
    }
  }
}
