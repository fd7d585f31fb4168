import { randomUUID } from 'node:crypto';
import { isJsonObject, parseJson, type JsonObject } from '../../../shared/util/json.ts';
import type { StandInRequest, StandInResponse } from '../http.ts';
import { refuse } from './replies.ts';

/** In place of a signature. No real Coder accepts it. */
const SIGNATURE = 'stand-in';
const PREMIUM = ['external_provisioner_daemons', 'workspace_proxy', 'multiple_organizations'];

const encoded = (value: unknown): string => Buffer.from(JSON.stringify(value)).toString('base64url');

/** A licence that the stand-in accepts. */
export function standInLicense(claims: JsonObject = { jti: randomUUID() }, features = PREMIUM): string {
  const granted = Object.fromEntries(features.map((name) => [name, 1]));
  return [encoded({ alg: 'none' }), encoded({ ...claims, features: granted }), SIGNATURE].join('.');
}

/** The licences of a stand-in Coder. */
export class LicenseStore {
  all: { id: number; uuid: string; uploaded_at: string; claims: JsonObject; jwt: string }[] = [];
  #lastId = 0;

  get features(): string[] {
    return this.all.flatMap(({ claims }) =>
      Object.keys(isJsonObject(claims.features) ? claims.features : {}),
    );
  }

  answer({ method, body }: StandInRequest): StandInResponse {
    const entries = () => this.all.map(({ jwt, ...entry }) => entry);
    if (method === 'GET') return { status: 200, body: this.all.length > 0 ? entries() : null };

    const jwt = (body as { license?: string } | undefined)?.license ?? '';
    const [, payload = '', signature] = jwt.split('.');
    const claims = parseJson(Buffer.from(payload, 'base64url').toString());
    // It quotes its input, as a careless server might.
    if (signature !== SIGNATURE || !isJsonObject(claims))
      return refuse(400, 'Invalid license', `${jwt} is not signed`);
    if (this.all.some((each) => each.jwt === jwt))
      return refuse(
        500,
        'The licence was not stored.',
        'duplicate key value violates unique constraint "licenses_jwt_key"',
      );
    this.all.push({
      id: ++this.#lastId,
      uuid: randomUUID(),
      uploaded_at: new Date().toISOString(),
      claims,
      jwt,
    });
    return { status: 201, body: entries().at(-1) };
  }
}
