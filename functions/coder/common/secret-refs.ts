import { fit } from './names.ts';

export interface EntryRef {
  name: string;
  key: string;
}

export const entryRef = (ref: { name: string; key?: string }, defaultKey: string): EntryRef => ({
  name: ref.name.trim(),
  key: ref.key?.trim() || defaultKey,
});

/** Where a control plane of this name keeps its operator token. */
export const tokenRefOf = (
  name: string,
  spec: { operatorAccess?: { generatedTokenSecretName?: string } } | undefined,
): EntryRef => ({
  name: spec?.operatorAccess?.generatedTokenSecretName?.trim() || fit('', name, '-operator-token', 63),
  key: 'token',
});

/** Where a provisioner keeps its key. */
export const keyRefOf = (
  name: string,
  key: { secretName?: string; secretKey?: string } | undefined,
): EntryRef => ({
  name: key?.secretName || fit('', name, '-provisioner-key', 253),
  key: key?.secretKey || 'key',
});

/** Where a proxy keeps the token that Coder issued for it. */
export const generatedRefOf = (name: string, bootstrap: { generatedTokenSecretName?: string }): EntryRef => ({
  name: bootstrap.generatedTokenSecretName?.trim() || fit('', name, '-proxy-token', 253),
  key: 'token',
});
