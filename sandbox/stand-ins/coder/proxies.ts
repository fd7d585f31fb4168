import { randomBytes, randomUUID } from 'node:crypto';
import type { StandInRequest, StandInResponse } from '../http.ts';
import { refuse } from './replies.ts';

export interface StoredProxy {
  id: string;
  name: string;
  display_name: string;
  icon_url: string;
  token: string;
}

type Given = Partial<Record<'id' | 'name' | 'display_name' | 'icon', string>> & {
  regenerate_token?: boolean;
};

const PRIMARY = { id: randomUUID(), name: 'primary', display_name: 'Default', icon_url: '' };

const entry = ({ token, ...rest }: StoredProxy) => rest;
const newToken = (id: string): string => `${id}:${randomBytes(32).toString('hex')}`;

/** The workspace proxies of a stand-in Coder. */
export class ProxyStore {
  all: StoredProxy[] = [];

  add(name: string, { display_name = '', icon = '' }: Given = {}): StoredProxy {
    const id = randomUUID();
    const proxy = { id, name, display_name, icon_url: icon, token: newToken(id) };
    this.all.push(proxy);
    return proxy;
  }

  answer({ method, body }: StandInRequest, nameOrId?: string): StandInResponse {
    const given = (body ?? {}) as Given;
    const wanted = (nameOrId ?? given.name ?? '').toLowerCase();
    if (wanted === PRIMARY.name)
      return method === 'GET' ? { status: 200, body: PRIMARY } : refuse(400, 'That name is reserved.');
    const found = this.all.find(({ id, name }) => id === wanted || name.toLowerCase() === wanted);

    if (method === 'POST') {
      if (!given.name) return refuse(400, 'A name is required.');
      if (found) return refuse(409, `A proxy named ${given.name} exists.`);
      const made = this.add(given.name, given);
      return { status: 201, body: { proxy: entry(made), proxy_token: made.token } };
    }
    if (!found) return refuse(404, 'No such proxy.');
    if (method === 'PATCH') return update(found, given);
    if (method === 'GET') return { status: 200, body: entry(found) };
    this.all = this.all.filter((each) => each !== found);
    return { status: 200, body: { message: 'The proxy is deleted.' } };
  }
}

function update(
  proxy: StoredProxy,
  { id, name, display_name, icon, regenerate_token }: Given,
): StandInResponse {
  if (!id || !name || !display_name || !icon)
    return refuse(400, 'id, name, display_name and icon are required.');
  Object.assign(proxy, { name, display_name, icon_url: icon });
  if (regenerate_token) proxy.token = newToken(proxy.id);
  return { status: 200, body: { proxy: entry(proxy), proxy_token: regenerate_token ? proxy.token : '' } };
}
