import { readFileSync } from 'node:fs';
import { messageOf, OutboardError } from '../util/errors.ts';
import type { Cluster } from './kubeconfig-schema.ts';

export interface Credential {
  /** The value of the `Authorization` header. */
  authorization?: string;
  cert?: string | Buffer;
  key?: string | Buffer;
  expiresAt?: number;
}

export interface SignIn {
  /** The cluster answered 401 to the last credential. */
  refused: boolean;
  /** Fires when the connection is closed. */
  signal: AbortSignal;
}

/** The bytes of a field that comes in two forms: `FIELD` names a file, and `FIELD-data` holds base64. */
export function dataOrFile(fields: Record<string, unknown>, field: string): Buffer | undefined {
  const [file, data] = [fields[field], fields[`${field}-data`]];
  try {
    if (typeof file === 'string' && file) return readFileSync(file);
  } catch (cause) {
    throw new OutboardError(`${field}: ${messageOf(cause)}`, { cause });
  }
  return typeof data === 'string' && data ? Buffer.from(data, 'base64') : undefined;
}

export const caOf = (cluster: Cluster): Buffer | undefined => dataOrFile(cluster, 'certificate-authority');

/** A credential that has ended by our clock is still used for this long, in case our clock is the wrong one. */
const MIN_LIFE_MS = 1000;

/** Credentials that take a program or a person to get. All connections of a process share them. */
export class IssuedCredentials {
  readonly #issued = new Map<string, { credential: Promise<Credential>; validUntil?: number }>();

  /** `issue` is called if there is none yet, or the last one has ended or was refused. */
  get(key: string, refused: boolean, issue: () => Promise<Credential>): Promise<Credential> {
    const last = this.#issued.get(key);
    if (last && (last.validUntil === undefined || (!refused && Date.now() < last.validUntil)))
      return last.credential;
    const entry: { credential: Promise<Credential>; validUntil?: number } = {
      credential: issue().then(
        (credential) => {
          entry.validUntil = Math.max(credential.expiresAt ?? Infinity, Date.now() + MIN_LIFE_MS);
          return { ...credential, expiresAt: entry.validUntil };
        },
        (error: unknown) => {
          this.#issued.delete(key);
          throw error;
        },
      ),
    };
    this.#issued.set(key, entry);
    return entry.credential;
  }
}
