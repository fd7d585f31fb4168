import { randomBytes, randomUUID } from 'node:crypto';
import type { StandInRequest, StandInResponse } from '../http.ts';
import { refuse, ROUTE_NOT_FOUND } from './replies.ts';

const RESERVED = ['built-in', 'user-auth', 'psk'];
const KEY_LENGTH = 43;

export interface StoredKey {
  id: string;
  name: string;
  organization: string;
  created_at: string;
  tags: Record<string, string>;
  key: string;
}

const entry = ({ key, ...rest }: StoredKey) => rest;

/** The provisioner keys of a stand-in Coder. */
export class KeyStore {
  all: StoredKey[] = [];

  add(organization: string, name: string, tags: Record<string, string> = {}): StoredKey {
    const key = randomBytes(32).toString('hex').slice(0, KEY_LENGTH);
    const stored = {
      id: randomUUID(),
      name: name.toLowerCase(),
      organization,
      created_at: new Date().toISOString(),
      tags,
      key,
    };
    this.all.push(stored);
    return stored;
  }

  describe(key: string): StandInResponse {
    if (key.length !== KEY_LENGTH) return refuse(400, 'The key has the wrong length.');
    const found = this.all.find((each) => each.key === key);
    return found ? { status: 200, body: entry(found) } : refuse(401, 'No such key.');
  }

  answer({ method, body }: StandInRequest, organization: string, nameInPath?: string): StandInResponse {
    const given = (body ?? {}) as { name?: string; tags?: Record<string, string> | null };
    const name = (nameInPath ?? given.name ?? '').toLowerCase();
    const own = this.all.filter((each) => each.organization === organization);
    if (method === 'GET') return { status: 200, body: own.map(entry) };
    if (RESERVED.includes(name)) return refuse(400, `The name ${name} is reserved.`);

    const found = own.find((each) => each.name === name);
    if (method === 'DELETE') {
      this.all = this.all.filter((each) => each !== found);
      return found ? { status: 204 } : refuse(404, 'No such key.');
    }
    if (method !== 'POST') return ROUTE_NOT_FOUND;
    if (!name || Buffer.byteLength(name) > 64) return refuse(400, 'A name has 1 to 64 bytes.');
    if (found) return refuse(409, `A key named ${name} exists.`);
    return { status: 201, body: { key: this.add(organization, name, given.tags ?? {}).key } };
  }
}
