import { isMap, isSeq, parseDocument } from 'yaml';
import * as z from 'zod';
import { agentFor } from '../util/agent.ts';
import { writeFileAtomically } from '../util/atomic-file.ts';
import { messageOf, OutboardError } from '../util/errors.ts';
import { readTextFile } from '../util/files.ts';
import { openHttp, readAnswer } from '../util/http.ts';
import { parseJson, type JsonObject } from '../util/json.ts';
import { dataOrFile, IssuedCredentials, type Credential, type SignIn } from './credential.ts';
import type { Access } from './kubeconfig-schema.ts';

const RENEW_EARLY_MS = 10_000;
const CALL_TIMEOUT_MS = 10_000;

const text = z.string().nullish();
const oidcSchema = z.looseObject({
  'idp-issuer-url': text,
  'client-id': text,
  'client-secret': text,
  'id-token': text,
  'refresh-token': text,
});
const tokensSchema = z.object({ id_token: z.string(), refresh_token: z.string().optional() });

const issued = new IssuedCredentials();
/** By the refresh token that the kubeconfig has, the one that replaced it. Many issuers accept each only once. */
const successors = new Map<string, string>();

export async function providedCredential(access: Access, { refused }: SignIn): Promise<Credential> {
  const { name = '', config = {} } = access.user['auth-provider'] ?? {};
  if (name !== 'oidc') return byRetiredProvider(name, config);
  const settings = oidcSchema.parse(config);
  const written = bearer(settings['id-token'] ?? '');
  const { 'refresh-token': first, 'idp-issuer-url': issuer } = settings;
  if (Date.now() < (written.expiresAt ?? 0)) return written;
  if (!first || !issuer)
    throw new OutboardError('the OIDC id-token has expired, and there is no refresh-token');

  return issued.get(first, refused, async () => {
    const tokens = await refresh(issuer, successors.get(first) ?? first, settings);
    const next = tokens.refresh_token ?? successors.get(first) ?? first;
    successors.set(first, next);
    if (access.origin) save(access.origin, { 'id-token': tokens.id_token, 'refresh-token': next });
    return bearer(tokens.id_token);
  });
}

function bearer(token: string): Credential {
  const claims = parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  const seconds = z.object({ exp: z.number() }).safeParse(claims).data?.exp;
  return { authorization: `Bearer ${token}`, expiresAt: seconds && seconds * 1000 - RENEW_EARLY_MS };
}

async function refresh(issuer: string, refreshToken: string, settings: z.infer<typeof oidcSchema>) {
  const ca = dataOrFile(settings, 'idp-certificate-authority');
  const call = async (url: URL, form?: Record<string, string>, headers = {}) => {
    const options = {
      method: form ? 'POST' : 'GET',
      headers: { ...(form && { 'content-type': 'application/x-www-form-urlencoded' }), ...headers },
      agent: agentFor(url, CALL_TIMEOUT_MS),
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
      ca,
    };
    return (await readAnswer(await openHttp(url, options, form && String(new URLSearchParams(form))))).reply;
  };
  const failed = (status: number): OutboardError =>
    new OutboardError(`the OIDC issuer ${issuer} gave no new id-token (${status}); sign in again`);

  const about = await call(new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`));
  const address = z.object({ token_endpoint: z.url() }).safeParse(about.body).data?.token_endpoint;
  if (!address) throw failed(about.status);

  // An issuer takes the client's secret either in a header or in the form.
  const [id, secret] = [settings['client-id'] ?? '', settings['client-secret'] ?? ''];
  const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
  const basic = `Basic ${btoa([id, secret].map(encodeURIComponent).join(':'))}`;
  let reply = await call(new URL(address), grant, { authorization: basic });
  if (reply.status >= 400)
    reply = await call(new URL(address), {
      ...grant,
      client_id: id,
      ...(secret && { client_secret: secret }),
    });
  const tokens = tokensSchema.safeParse(reply.body).data;
  if (!tokens) throw failed(reply.status);
  return tokens;
}

/** The old refresh token may be spent, so kubectl would be signed out if the new one stayed with us. */
function save({ file, user }: NonNullable<Access['origin']>, tokens: Record<string, string>): void {
  try {
    const before = readTextFile(file);
    const document = parseDocument(before, { uniqueKeys: false });
    const users = document.get('users');
    const entry =
      isSeq(users) && users.items.find((each) => isMap(each) && String(each.get('name')) === user);
    if (!isMap(entry)) throw new OutboardError(`it has no user "${user}" any more`);
    for (const [field, value] of Object.entries(tokens))
      entry.setIn(['user', 'auth-provider', 'config', field], value);
    const isJson = parseJson(before) !== undefined;
    writeFileAtomically(
      file,
      isJson ? JSON.stringify(document, null, 2) : document.toString({ lineWidth: 0 }),
    );
  } catch (error) {
    process.emitWarning(`cannot save the new OIDC tokens in ${file}: ${messageOf(error)}`);
  }
}

/** kubectl has dropped `gcp` and `azure`. They worked in the first release, by client-node, and still do. */
async function byRetiredProvider(name: string, config: JsonObject): Promise<Credential> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const library = new KubeConfig();
  library.loadFromClusterAndUser(
    { name, server: 'https://unused.invalid', skipTLSVerify: false },
    { name, authProvider: { name, config } },
  );
  const headers: Record<string, string> = {};
  await library.applyToHTTPSOptions({ headers });
  if (!headers.Authorization)
    throw new OutboardError(`auth-provider ${name} gave no token; use an exec plugin`);
  return { authorization: headers.Authorization.trim() };
}
