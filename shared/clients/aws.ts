import { Readable } from 'node:stream';
import { expose } from '../effects/redact.ts';
import type { Context } from '../operator/context.ts';
import { OutboardError } from '../util/errors.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { isJsonObject, mapLeaves, type JsonObject } from '../util/json.ts';
import { unseal, Secret } from '../util/secret.ts';
import { shortened } from '../util/text.ts';
import { withHandles, type WithHandles } from './sensitive.ts';

/** The part of a client of the AWS SDK for JavaScript v3 that is needed here. */
export interface AwsClient {
  config: { serviceId?: string };
  send(command: never, options: { abortSignal: AbortSignal }): Promise<unknown>;
}

export interface AwsCommand<Output> {
  input: object;
  resolveMiddleware(...args: never[]): (args: never) => Promise<{ output: Output }>;
}

export interface AwsCallOptions<Output, Named extends string> {
  /** The effect in plain words, for plans and history. The default is the command and its first argument. */
  words?: string;
  /** The default follows from the command's name: Get, List, Describe, Head, Query and Scan only read. */
  writes?: boolean;
  /** What a plan goes on with after a write. The default is an empty result. */
  assume?: Partial<Output>;
  /** Fields of the input or the result that hold secrets, beyond the well-known ones. */
  secret?: readonly Named[];
  recurring?: boolean;
}

/** AWS refused a call. `name` is the service's own, such as `NoSuchBucket`. */
export class AwsError extends OutboardError {
  // With these two, `instanceof` also works with the SDK's own error classes.
  readonly $fault: 'client' | 'server';
  readonly $metadata: { httpStatusCode: number };

  constructor(words: string, { status, body }: Reply) {
    const { name = 'AwsError', message } = body as { name?: string; message?: string };
    super(`could not ${words}: ${name}: ${message}${iamFix(message)}`);
    this.name = name;
    this.$fault = status < 500 ? 'client' : 'server';
    this.$metadata = { httpStatusCode: status };
  }
}

function iamFix(message = ''): string {
  const [, action, resource = '*'] =
    /not authorized to perform: (\S+)(?: on resource: "?([^\s"]+))?/.exec(message) ?? [];
  return action ? `; add { Action: '${action}', Resource: '${resource}' } to the declaration's \`iam\`` : '';
}

/** For `.catch`: these errors of AWS give undefined, and any other is thrown. */
export const ignoreAws =
  (...names: string[]) =>
  (error: unknown): undefined => {
    if (error instanceof AwsError && names.includes(error.name)) return undefined;
    throw error;
  };

const READS = /^(Batch)?(Get|List|Describe|Head|Query|Scan|Search|Lookup)/;

/** A client whose calls belong to the pass, and so are planned, recorded, replayed and limited. */
export function wrapAws(context: Pick<Context, 'call'>, client: AwsClient) {
  const service = client.config.serviceId ?? 'AWS';
  return {
    async send<Output, const Named extends string = never>(
      command: AwsCommand<Output>,
      options: AwsCallOptions<Output, Named> = {},
    ): Promise<WithHandles<Omit<Output, '$metadata'>, Named>> {
      // Unlike the name of its class, the name in a command's schema survives minifying.
      const name = (command as { schema?: string[] }).schema?.[2] ?? command.constructor.name;
      // Parameter Store's `Value` has too common a name to be well known.
      const secret = [
        ...(options.secret ?? []),
        ...(service === 'SSM' && name.includes('Parameter') ? ['Value'] : []),
      ];
      const input = toJson(withHandles(command.input, secret)) as JsonObject;
      const subject = Object.values(input).find((value) => typeof value === 'string');
      const target = shortened([name, subject].filter(Boolean).join(' '), 200);
      const { words = `call ${service} ${target}`, writes = !READS.test(name), recurring, assume } = options;
      const reply = await context.call<Reply>({
        system: service,
        endpoint: `AWS ${service}`,
        target,
        input,
        words,
        writes,
        recurring,
        http: true,
        assume:
          writes || assume
            ? () => ({ status: 200, body: toJson(withHandles(assume ?? {}, secret)) })
            : undefined,
        async run(io) {
          // This notes every secret of the input, so that none shows in an error.
          expose(input, io);
          const plain = mapLeaves(command.input, (leaf) =>
            leaf instanceof Secret ? unseal(leaf).toString() : leaf,
          );
          const sent: unknown = Reflect.construct(command.constructor, [plain]);
          return client
            .send(sent as never, { abortSignal: io.signal })
            .then(
              async (output) => ({ status: 200, body: toJson(withHandles(await bodyOf(output), secret)) }),
              refusalOf,
            );
        },
      });
      if (!succeeded(reply)) throw new AwsError(words, reply);
      return fromJson(reply.body) as WithHandles<Omit<Output, '$metadata'>, Named>;
    },
  };
}

type Streamed = Readable & { transformToByteArray(): Promise<Uint8Array> };

/** Without the request's ID, which differs each time. A stream is read to its end, to be recorded. */
async function bodyOf(output: unknown): Promise<JsonObject> {
  const { $metadata, ...body } = (output ?? {}) as JsonObject;
  for (const [name, value] of Object.entries(body))
    if (value instanceof Readable) body[name] = await (value as Streamed).transformToByteArray();
  return body;
}

function refusalOf(error: Error & { $metadata?: { httpStatusCode?: number } }): Reply {
  const status = error.$metadata?.httpStatusCode;
  if (!status || status < 300) throw error;
  return { status, body: { name: error.name, message: error.message } };
}

const toJson = (value: unknown): unknown =>
  mapLeaves(value, (leaf) => {
    if (leaf instanceof Date) return { $date: leaf.toISOString() };
    return leaf instanceof Uint8Array ? { $bytes: Buffer.from(leaf).toString('base64') } : leaf;
  });

function fromJson(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(fromJson);
  if (!isJsonObject(value)) return value;
  if (typeof value.$date === 'string') return new Date(value.$date);
  if (typeof value.$bytes !== 'string')
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, fromJson(each)]));
  const bytes = Buffer.from(value.$bytes, 'base64');
  // The SDK gives its streams and blobs these two methods.
  return Object.defineProperties(bytes, {
    transformToString: { value: async (encoding?: BufferEncoding) => bytes.toString(encoding) },
    transformToByteArray: { value: async () => bytes },
  });
}
