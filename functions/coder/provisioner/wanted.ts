import { isAddressable, stalled, Stop, type ResourceOf } from '../../../shared/index.ts';
import { fit, h32 } from '../common/names.ts';
import { keyRefOf } from '../common/secret-refs.ts';
import type { provisioner } from './declaration.ts';

const RESERVED_KEY_NAMES = ['built-in', 'user-auth', 'psk'];
const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The spec with its defaults. */
export interface Wanted {
  plane: string;
  organization: string;
  keyName: string;
  tags: Record<string, string>;
  secretRef: { name: string; key: string };
}

export function wantedBy({ metadata, spec }: ResourceOf<typeof provisioner>): Wanted {
  return {
    plane: spec.controlPlaneRef.name ?? '',
    organization: spec.organizationName || 'default',
    // Coder stores names in lower case and takes 64 bytes.
    keyName: fit('', (spec.key?.name || metadata.name).toLowerCase(), '', 64),
    tags: spec.tags ?? {},
    secretRef: keyRefOf(metadata.name, spec.key),
  };
}

/** Checked before a key is issued: one that cannot be stored or revoked would be lost. */
export function refuseUnworkable({ organization, keyName, secretRef }: Wanted): void {
  const problems = [
    RESERVED_KEY_NAMES.includes(keyName) && `spec.key.name: Coder reserves "${keyName}"; set another name`,
    !isAddressable(keyName) && 'spec.key.name: must not contain "/" or "%", or be only dots',
    !isAddressable(organization) && 'spec.organizationName: must not contain "/" or "%", or be only dots',
    !DNS_SUBDOMAIN.test(secretRef.name) &&
      'spec.key.secretName: must be lower-case letters, digits, "-" and "."',
    !/^(?!\.$|\.\.)[\w.-]+$/.test(secretRef.key) &&
      'spec.key.secretKey: must be letters, digits, "-", "_" and "."',
  ].filter(Boolean);
  if (problems.length > 0) throw new Stop(stalled('InvalidSpec', problems.join('; ')));
}

export function tagsHash(tags: Record<string, string>): string {
  const keys = Object.keys(tags).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  return h32(keys.map((key) => `${key}\0${tags[key]}\0`).join(''));
}
