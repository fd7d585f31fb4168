import * as z from 'zod';
import { Secret } from '../../../shared/index.ts';
import { coderSaid, type CoderClient, type CoderRequest } from '../api/client.ts';

const registrationSchema = z.object({
  id: z.string(),
  name: z.string(),
  display_name: z.string().optional(),
  icon_url: z.string().optional(),
});
export type Registration = z.infer<typeof registrationSchema>;

const issuedSchema = z.object({ proxy: registrationSchema, proxy_token: z.instanceof(Secret) });
export type Issued = z.infer<typeof issuedSchema>;

export interface Looks {
  displayName?: string;
  icon?: string;
}

/** A globe that Coder serves itself. It refuses an update that has no icon. */
const STOCK_ICON = '/emojis/1f310.png';

const isAbsent = (error: unknown): boolean => coderSaid(error, 404) && !error.noRoute;

export async function findProxy(coder: CoderClient, name: string): Promise<Registration | undefined> {
  try {
    const words = `look up proxy ${name} in Coder`;
    return await coder.request(
      { method: 'GET', path: ['workspaceproxies', name], words },
      200,
      registrationSchema,
    );
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

function write(
  coder: CoderClient,
  request: CoderRequest,
  status: number,
  proxy: Registration,
): Promise<Issued> {
  const assume = { status, body: { proxy, proxy_token: new Secret('planned') } };
  return coder.request(
    { ...request, bypassRateLimit: true, reveals: 'proxy_token', assume },
    status,
    issuedSchema,
  );
}

export function createProxy(coder: CoderClient, name: string, { displayName, icon }: Looks): Promise<Issued> {
  const body = { name, display_name: displayName, icon };
  const words = `register proxy ${name} in Coder`;
  return write(coder, { method: 'POST', path: ['workspaceproxies'], body, words }, 201, {
    id: 'planned',
    name,
  });
}

/** What the spec leaves out stays as Coder has it. With `regenerate` the old token ends at once. */
export function updateProxy(
  coder: CoderClient,
  proxy: Registration,
  looks: Looks,
  regenerate: boolean,
): Promise<Issued> {
  const { id, name } = proxy;
  const body = {
    id,
    name,
    display_name: looks.displayName || proxy.display_name || name,
    icon: looks.icon || proxy.icon_url || STOCK_ICON,
    regenerate_token: regenerate,
  };
  const words = `${regenerate ? 'replace the token' : 'update the display name and icon'} of proxy ${name} in Coder`;
  return write(coder, { method: 'PATCH', path: ['workspaceproxies', id], body, words }, 200, proxy);
}

export async function deleteProxy(coder: CoderClient, { id, name }: Registration): Promise<void> {
  const [words, assume] = [`delete proxy ${name} in Coder`, { status: 200, body: {} }];
  try {
    await coder.request(
      { method: 'DELETE', path: ['workspaceproxies', id], words, assume },
      200,
      z.unknown(),
    );
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
}
