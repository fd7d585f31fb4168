import * as z from 'zod';
import { expose, isAddressable, Secret, type Context, type Reply } from '../../../shared/index.ts';
import { describeIssues, OutboardError } from '../../../shared/util/errors.ts';
import { isJsonObject } from '../../../shared/util/json.ts';
import { CoderRoute, type Address } from './route.ts';
import { deliver } from './transport.ts';

export interface CoderRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** The segments after `/api/v2`. */
  path: string[];
  words: string;
  body?: unknown;
  /** Instead of the session token. */
  credentials?: Record<string, Secret>;
  bypassRateLimit?: boolean;
  /** See `Operation.shared`. */
  shared?: boolean;
  /** The field of the reply that holds a secret. */
  reveals?: string;
  /** What `plan` goes on with: see `Operation.assume`. */
  assume?: Reply;
}

const errorSchema = z.object({
  message: z.string(),
  detail: z.string().optional(),
  validations: z.array(z.object({ field: z.string(), detail: z.string() })).optional(),
});

/** Coder itself answered with an error. */
export class CoderError extends OutboardError {
  readonly status: number;
  /** This build of Coder has no such route, as opposed to no such object. */
  readonly noRoute: boolean;

  constructor(words: string, { status, body }: Reply) {
    const said = errorSchema.safeParse(body).data;
    const parts = [
      said?.message,
      said?.detail,
      ...(said?.validations ?? []).map((each) => `${each.field}: ${each.detail}`),
    ];
    super([`could not ${words}: Coder answered ${status}`, ...parts].filter(Boolean).join(': '));
    this.status = status;
    this.noRoute = status === 404 && said?.message === 'Route not found.';
  }
}

export const coderSaid = (error: unknown, ...statuses: number[]): error is CoderError =>
  error instanceof CoderError && statuses.includes(error.status);

export class CoderClient {
  readonly route: CoderRoute;
  readonly #context: Context;
  readonly #token: Secret | undefined;

  /** Clients that share a route share what it has learned. */
  constructor(context: Context, to: Address | CoderRoute, token?: Secret) {
    this.#context = context;
    this.route = to instanceof CoderRoute ? to : new CoderRoute(context, to);
    this.#token = token;
  }

  /** The same client for a context that reads ahead. */
  within(context: Context): CoderClient {
    return new CoderClient(context, this.route, this.#token);
  }

  /** Only `status` is success. A failure of the API server is never a `CoderError`: Coder was not reached. */
  async request<T>(request: CoderRequest, status: number, schema: z.ZodType<T>): Promise<T> {
    let reply = await this.#send(request);
    if (reply.status === 428 && request.bypassRateLimit)
      reply = await this.#send({ ...request, bypassRateLimit: false });
    if (reply.status !== status) throw new CoderError(request.words, reply);
    const parsed = schema.safeParse(reply.body);
    if (parsed.success) return parsed.data;
    throw new OutboardError(
      `could not ${request.words}: Coder's reply is malformed: ${describeIssues(parsed.error)}`,
    );
  }

  #send(request: CoderRequest): Promise<Reply> {
    const { method, body, words, reveals, assume } = request;
    // The proxy decodes the path once more, so such a name could reach another route.
    const unsafe = request.path.find((segment) => !isAddressable(segment));
    if (unsafe !== undefined)
      throw new OutboardError(`could not ${words}: "${unsafe}" cannot be a name in Coder`);
    const path = `/api/v2/${request.path.map(encodeURIComponent).join('/')}`;
    const session = this.#token && { 'coder-session-token': this.#token };
    const credentials = Object.entries(request.credentials ?? session ?? {});

    return this.route.send(words, (to, routing) =>
      this.#context.call<Reply>({
        system: 'coder',
        endpoint: `Coder at ${this.route.place}`,
        target: `${method} ${this.route.place}${path}`,
        input: {
          body,
          credentials: Object.fromEntries(credentials),
          accessHost: routing['x-forwarded-host'],
        },
        writes: method !== 'GET',
        words,
        http: true,
        // A verified call must not be answered by one that was not.
        shared: request.shared && !('pod' in to),
        assume: assume && (() => assume),
        async run(io) {
          const headers = { ...routing };
          for (const [name, value] of credentials) headers[name] = io.reveal(value);
          if (request.bypassRateLimit) headers['x-coder-bypass-ratelimit'] = 'true';
          const reply = await deliver(io, to, { method, path, headers, body: expose(body, io) });
          if (reveals && isJsonObject(reply.body) && typeof reply.body[reveals] === 'string') {
            reply.body[reveals] = new Secret(reply.body[reveals]);
          }
          return reply;
        },
      }),
    );
  }
}
