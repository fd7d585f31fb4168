import * as z from 'zod';
import type { Reply } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';

/** How to react to an error. An unknown one is `other`, which is never taken to mean that a resource is gone. */
export type Meaning =
  'no-capacity' | 'quota' | 'group-full' | 'name-taken' | 'gone' | 'needs-person' | 'other';

const MEANINGS = new Map<string, Meaning>([
  ['resource_unavailable', 'no-capacity'],
  ['placement_error', 'no-capacity'],
  ['resource_limit_exceeded', 'quota'],
  ['placement_group_member_limit_reached', 'group-full'],
  ['uniqueness_error', 'name-taken'],
  ['not_found', 'gone'],
]);

const FIXES = new Map([
  ['unauthorized', 'check the token that hetzner.token names'],
  ['token_readonly', 'give hetzner.token a read and write token'],
  ['forbidden', "check the token's permissions in the Hetzner Console"],
  ['protected', "turn off the server's delete protection"],
  ['resource_locked', 'ask Hetzner to unlock it'],
]);

export function meaningOf({ code, message }: { code: string; message: string }): Meaning {
  if (code === 'invalid_input' && /unsupported location|location for server type/i.test(message))
    return 'no-capacity';
  if (code === 'service_error' && /contains already 10 servers/i.test(message)) return 'group-full';
  return FIXES.has(code) ? 'needs-person' : (MEANINGS.get(code) ?? 'other');
}

const named = z.array(z.object({ name: z.string() })).optional();
const errorBody = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    details: z.object({ fields: named, limits: named }).nullish().catch(undefined),
  }),
});

/** Hetzner, or a gateway in front of it, answered with an error. */
export class HetznerError extends OutboardError {
  readonly meaning: Meaning;

  constructor(words: string, { status, body }: Reply) {
    const said = errorBody.safeParse(body).data?.error;
    const names = (said?.details?.limits ?? said?.details?.fields ?? []).map(({ name }) => name).join(', ');
    const what = said ? `${said.code}: ${said.message}${names && ` (${names})`}` : 'without an error code';
    const fix = said && FIXES.get(said.code);
    super(`could not ${words}: Hetzner answered ${status} ${what}${fix ? `; ${fix}` : ''}`);
    const meaning = said ? meaningOf(said) : 'other';
    this.meaning = meaning === 'gone' && status !== 404 ? 'other' : meaning;
  }
}

export const means = (error: unknown, ...meanings: Meaning[]): error is HetznerError =>
  error instanceof HetznerError && meanings.includes(error.meaning);
