import { mapLeaves } from '../util/json.ts';
import { Secret } from '../util/secret.ts';

const WELL_KNOWN = [
  'password',
  'secret',
  'token',
  'access_token',
  'refresh_token',
  'id_token',
  'client_secret',
  'private_key',
  'api_key',
  'accessToken',
  'refreshToken',
  'clientSecret',
  'privateKey',
  'apiKey',
  'authorizationToken',
  'AuthToken',
  'ClientSecret',
  'KeyMaterial',
  'MasterUserPassword',
  'Password',
  'Plaintext',
  'PrivateKey',
  'SecretAccessKey',
  'SecretBinary',
  'SecretString',
  'SessionToken',
] as const;

type WellKnown = (typeof WELL_KNOWN)[number];

/** A reply as the reconciler gets it: the text in a field with one of these names has become a handle. */
export type WithHandles<T, Named extends string = never> = T extends Date | Uint8Array | Function
  ? T
  : T extends readonly (infer Item)[]
    ? WithHandles<Item, Named>[]
    : T extends object
      ? {
          [K in keyof T]: K extends WellKnown | Named
            ? Exclude<T[K], string | Uint8Array> | Secret
            : WithHandles<T[K], Named>;
        }
      : T;

/** Turns the values of well-known secret fields, and of those named, into handles. No recording holds them then. */
export function withHandles(value: unknown, named: readonly string[] = []): unknown {
  const names = new Set<string | undefined>([...WELL_KNOWN, ...named]);
  return mapLeaves(value, (leaf, path) =>
    names.has(path.at(-1)) && (typeof leaf === 'string' || leaf instanceof Uint8Array)
      ? new Secret(leaf)
      : leaf,
  );
}
