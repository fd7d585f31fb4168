import * as z from 'zod';
import { together, type Context, type Kind, type KubeObject, type Resource } from '../../../shared/index.ts';
import { secretKeyRef } from './fields.ts';
import { labelsFor } from './names.ts';
import { planes, provisioners, proxies } from './plane.ts';
import { entryRef, generatedRefOf, keyRefOf, tokenRefOf, type EntryRef } from './secret-refs.ts';

type Content = 'session token' | 'provisioner key' | 'proxy token' | 'licence' | 'database URL';

/** The entries of Secrets that one object of ours uses. */
export interface EntryUser {
  object: KubeObject;
  /** Those on a Secret that was made for it. */
  labels: Record<string, string>;
  /** What it writes. */
  content: Content;
  /** Where its spec says to write that. */
  wanted?: EntryRef;
  /** Where its status says that it is. */
  reported?: EntryRef;
  inputs: { ref?: EntryRef; content: Content }[];
}

const ref = secretKeyRef.optional();
const text = z.string().optional();
/** The three kinds' fields that name an entry. */
const specSchema = z
  .object({
    operatorAccess: z.object({ disabled: z.boolean().optional(), generatedTokenSecretName: text }).optional(),
    licenseSecretRef: ref,
    database: z.object({ connectionSecretRef: ref }).optional(),
    key: z.object({ secretName: text, secretKey: text }).optional(),
    bootstrap: z.object({ credentialsSecretRef: ref, generatedTokenSecretName: text }).optional(),
    proxySessionTokenSecretRef: ref,
  })
  .catch({});
const statusSchema = z
  .object({
    operatorAccessReady: z.boolean().optional(),
    operatorTokenSecretRef: ref,
    secretRef: ref,
    registered: z.boolean().optional(),
    proxyTokenSecretRef: ref,
  })
  .catch({});

const at = (given: z.infer<typeof ref>, defaultKey = 'token') => given && entryRef(given, defaultKey);

export function entryUserOf(object: Resource): EntryUser {
  const { name } = object.metadata;
  const [spec, status] = [specSchema.parse(object.spec), statusSchema.parse(object.status)];
  const session = { ref: at(spec.bootstrap?.credentialsSecretRef), content: 'session token' } as const;
  if (object.kind === planes.kind) {
    return {
      object,
      labels: labelsFor('coder-control-plane', name),
      content: 'session token',
      wanted: spec.operatorAccess?.disabled ? undefined : tokenRefOf(name, spec),
      reported: status.operatorAccessReady ? at(status.operatorTokenSecretRef) : undefined,
      inputs: [
        { ref: at(spec.licenseSecretRef, 'license'), content: 'licence' },
        { ref: at(spec.database?.connectionSecretRef), content: 'database URL' },
      ],
    };
  }
  if (object.kind === provisioners.kind) {
    return {
      object,
      labels: labelsFor('coder-provisioner', name),
      content: 'provisioner key',
      wanted: keyRefOf(name, spec.key),
      reported: at(status.secretRef, 'key'),
      inputs: [session],
    };
  }
  return {
    object,
    labels: labelsFor('coder-workspace-proxy', name),
    content: 'proxy token',
    wanted: spec.bootstrap && generatedRefOf(name, spec.bootstrap),
    reported: status.registered ? at(status.proxyTokenSecretRef) : undefined,
    inputs: [spec.bootstrap ? session : { ref: at(spec.proxySessionTokenSecretRef), content: 'proxy token' }],
  };
}

export async function entryUsersIn({ kube }: Context, namespace: string | undefined): Promise<EntryUser[]> {
  const all: Kind<Resource>[] = [planes, provisioners, proxies];
  const lists = await together(all.map((kind) => kube.listIfServed(kind, { namespace })));
  return lists.flatMap((list) => list ?? []).map(entryUserOf);
}
