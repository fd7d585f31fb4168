import { h32 } from '../common/names.ts';
import type { Spec } from './schema.ts';

const CERTS = '/etc/ssl/certs';

export function volumeName(prefix: string, secret: string): string {
  const lower = secret.toLowerCase();
  const clean = lower.replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  if (clean === lower && prefix.length + 1 + clean.length <= 63) return `${prefix}-${clean}`;
  const head = clean.slice(0, 53 - prefix.length).replace(/-$/, '');
  return `${prefix}-${head}-${h32(`${prefix}\0${secret}`)}`;
}

const volumeOf = (prefix: string, secretName: string) => ({
  name: volumeName(prefix, secretName),
  secret: { secretName },
});

export const tlsSecretsOf = (spec: Spec): string[] => [
  ...new Set(spec.tls?.secretNames?.map((name) => name.trim())),
];

export const tlsFolder = (secret: string): string => `${CERTS}/coder/${secret}`;

/** Each distinct entry of `certs.secrets`, with the path that it gets. */
export function authoritiesOf(spec: Spec): { name: string; key: string; path: string }[] {
  const listed = (spec.certs?.secrets ?? []).map(({ name, key }) => ({ name: name.trim(), key: key.trim() }));
  const distinct = listed.filter(
    (each, index) => listed.findIndex(({ name, key }) => name === each.name && key === each.key) === index,
  );
  const stems = distinct.map(({ name, key }) =>
    (listed.filter((each) => each.name === name).length > 1 ? `${name}-${key}` : name).replace(/\.crt$/, ''),
  );
  return distinct.map((each, index) => {
    const use = stems.slice(0, index + 1).filter((stem) => stem === stems[index]).length;
    return { ...each, path: `${CERTS}/${stems[index]}${use > 1 ? `-${use}` : ''}.crt` };
  });
}

/** In the order TLS, authorities, the user's own. */
export function mountsOf(spec: Spec): Record<'volumes' | 'volumeMounts', Record<string, unknown>[]> {
  const [served, authorities] = [tlsSecretsOf(spec), authoritiesOf(spec)];
  return {
    volumes: [
      ...served.map((secret) => volumeOf('tls', secret)),
      ...[...new Set(authorities.map(({ name }) => name))].map((secret) => volumeOf('ca-cert', secret)),
      ...(spec.volumes ?? []),
    ],
    volumeMounts: [
      ...served.map((secret) => ({
        name: volumeName('tls', secret),
        mountPath: tlsFolder(secret),
        readOnly: true,
      })),
      ...authorities.map(({ name, key, path }) => ({
        name: volumeName('ca-cert', name),
        mountPath: path,
        subPath: key,
        readOnly: true,
      })),
      ...(spec.volumeMounts ?? []),
    ],
  };
}
