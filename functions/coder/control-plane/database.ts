import { stalled, Stop, together, type Context, type Text } from '../../../shared/index.ts';
import { h64 } from '../common/names.ts';
import type { Database } from '../postgres/database.ts';
import { locate } from '../postgres/locate.ts';
import { OperatorAccount } from '../postgres/operator-account.ts';
import { USERNAME } from '../postgres/statements.ts';
import { FALLBACKS, parseDatabaseUrl, type DatabaseUrl } from '../postgres/url.ts';
import { sourceMissing, type ContainerView } from './container.ts';
import type { ControlPlane } from './manifests.ts';
import { authoritiesOf } from './mounts.ts';
import { DATABASE_URL } from './validate.ts';

export const NO_DATABASE_URL = 'DatabaseURLMissing';

/** It differs per control plane, so that several can share a database. */
export const tokenNameOf = ({ namespace, name }: { namespace?: string; name: string }): string =>
  `${USERNAME}-${h64(`${namespace}\0${name}`)}`;

const invalid = (problem: string): Stop =>
  new Stop(stalled('DatabaseURLInvalid', `${DATABASE_URL}: ${problem}`));

export async function readDatabaseUrl({ secrets }: Context, container: ContainerView): Promise<DatabaseUrl> {
  const text = secrets.trimmed(await container.variable(DATABASE_URL));
  if (!text) {
    const missing = await container.missingSource();
    if (missing) throw sourceMissing('spec.envFrom', missing);
    const message = `there is no operator token without a database; set spec.database.connectionSecretRef, or ${DATABASE_URL} in spec.extraEnv or spec.envFrom`;
    throw new Stop(stalled(NO_DATABASE_URL, message));
  }
  const password = await container.variable('PGPASSWORD');
  const fallbacks = await together(FALLBACKS.map(async (name) => (await container.variable(name)) ?? ''));
  const url = secrets.derive('parse the database URL', [text, ...fallbacks], (bytes, ...values) =>
    parseDatabaseUrl(
      bytes.toString(),
      Object.fromEntries(FALLBACKS.map((name, index) => [name, values[index]?.toString()])),
    ),
  );
  if ('problem' in url) throw invalid(url.problem);
  return { ...url, password: url.password ?? secrets.trimmed(password) };
}

/** Finds the server and the certificates. It connects to nothing yet. */
export async function accountIn(
  context: Context,
  plane: ControlPlane,
  container: ContainerView,
  url: DatabaseUrl,
): Promise<OperatorAccount> {
  const { files, ...rest } = url;
  const [at, tls] = await together([
    locate(context, plane.metadata.namespace ?? '', url),
    certificatesFor(plane, container, url),
  ]);
  return new OperatorAccount(context, { ...rest, at, tls }, tokenNameOf(plane.metadata));
}

/** The URL's paths mean files in Coder's container. They are never looked up on our own disk. */
async function certificatesFor(
  plane: ControlPlane,
  container: ContainerView,
  { sslmode, files }: DatabaseUrl,
): Promise<Database['tls']> {
  if (sslmode === 'disable') return { extraRoots: [] };
  const read = async (option: keyof typeof files): Promise<Text | undefined> => {
    const path = files[option];
    const content = path ? await container.file(path) : undefined;
    // With `require`, Coder's driver ignores a CA file that does not exist.
    const needed = path && path !== 'system' && (option !== 'sslrootcert' || sslmode !== 'require');
    if (content !== undefined || !needed) return content;
    throw invalid(
      `its ${option} must be a file from spec.certs, or from a Secret or ConfigMap in spec.volumes`,
    );
  };
  const [roots, cert, key] = await together([read('sslrootcert'), read('sslcert'), read('sslkey')]);
  const mounted = roots || sslmode === 'require' ? [] : authoritiesOf(plane.spec);
  const extraRoots = await together(
    mounted.map(({ name, key }) => container.entry('spec.certs', { kind: 'Secret', name }, key)),
  );
  return { roots, extraRoots, cert, key };
}
