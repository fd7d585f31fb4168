import type { SecretReference } from '../config/fields.ts';
import type { Context } from '../operator/context.ts';
import { MAX_ERROR_TEXT, OutboardError } from '../util/errors.ts';
import { sendHttp, succeeded, type Reply } from '../util/http.ts';
import { mapLeaves } from '../util/json.ts';
import { Secret, type Text } from '../util/secret.ts';
import { shortened } from '../util/text.ts';
import { withHandles } from './sensitive.ts';

export interface HttpClientOptions {
  /** Sent with every call: the name of a declared credential, a reference, or a value from a Secret. */
  credential?: string | SecretReference | Secret;
  /** Where it goes. The default is `authorization`, after `Bearer `. Another header holds it alone. */
  header?: string;
  headers?: Record<string, Text>;
}

export interface HttpCallOptions {
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as JSON. It may hold secret handles. */
  body?: unknown;
  /** Statuses besides 2xx that are an answer, and not an `HttpError`. */
  allow?: readonly number[];
  /** The effect in plain words, for plans and history. The default is the method and the address. */
  words?: string;
  /** The default is false for GET and HEAD. */
  writes?: boolean;
  /** The body that a plan goes on with after a write. The default is an empty object. */
  assume?: unknown;
  /** Fields of either body that hold secrets, beyond the well-known ones. */
  secret?: readonly string[];
  recurring?: boolean;
}

export class HttpError extends OutboardError {
  readonly status: number;
  readonly body: unknown;

  constructor(words: string, { status, body }: Reply) {
    const said = typeof body === 'string' ? body : JSON.stringify(body);
    super(shortened(`could not ${words}: the answer was ${status} ${said}`.trim(), MAX_ERROR_TEXT));
    this.status = status;
    this.body = body;
  }
}

function segment(text: string | number): string {
  if (/^\.{0,2}$/.test(String(text))) throw new OutboardError(`"${text}" cannot be part of an address`);
  return encodeURIComponent(text);
}

/**
 * A JSON API whose calls belong to the pass, and so are planned, recorded, replayed and limited. A path is a list of
 * segments, so that a name from a spec stays one segment and the credential goes to no other address.
 */
export function wrapHttp(context: Pick<Context, 'call'>, baseUrl: string, client: HttpClientOptions = {}) {
  const base = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password)
    throw new OutboardError("an API's address must be an http or https URL, without a user or password");
  const { credential, header = 'authorization', headers = {} } = client;

  return async (method: string, path: readonly (string | number)[], options: HttpCallOptions = {}) => {
    const { query = {}, allow = [], secret, assume, recurring } = options;
    const url = new URL(base);
    url.pathname = [base.pathname.replace(/\/$/, ''), ...path.map(segment)].join('/');
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const target = `${method.toUpperCase()} ${url.href}`;
    const { words = target, writes = !/^(GET|HEAD) /.test(target) } = options;
    const body = withHandles(options.body, secret);
    const reply = await context.call<Reply>({
      system: 'http',
      endpoint: url.host,
      target,
      input: { body, credential: credential instanceof Secret ? credential : undefined },
      words,
      writes,
      recurring,
      http: true,
      assume:
        writes || assume !== undefined
          ? () => ({ status: 200, body: withHandles(assume ?? {}, secret) })
          : undefined,
      async run(io) {
        const plain = (value: unknown) =>
          mapLeaves(value, (leaf) => (leaf instanceof Secret ? io.reveal(leaf) : leaf));
        const token =
          credential instanceof Secret
            ? io.reveal(credential).trim()
            : credential && (await io.credential(credential));
        const { reply } = await sendHttp(url, {
          method,
          signal: io.signal,
          headers: {
            accept: 'application/json',
            'user-agent': 'outboard',
            ...(body !== undefined && { 'content-type': 'application/json' }),
            ...(plain(headers) as Record<string, string>),
            ...(token && { [header]: client.header ? token : `Bearer ${token}` }),
          },
          body: JSON.stringify(plain(body)),
        });
        return { ...reply, body: withHandles(reply.body, secret) };
      },
    });
    if (!succeeded(reply) && !allow.includes(reply.status)) throw new HttpError(words, reply);
    return reply;
  };
}
