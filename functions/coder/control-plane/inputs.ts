import * as z from 'zod';
import { tokenRefOf } from '../common/secret-refs.ts';
import type { Spec } from './schema.ts';

const keyRef = z.object({ name: z.string(), key: z.string(), optional: z.boolean().optional() }).optional();
const items = z.array(z.object({ key: z.string(), path: z.string() })).optional();

/** The parts that we read of Kubernetes types which the spec passes through. */
export const valueSource = z.object({ secretKeyRef: keyRef, configMapKeyRef: keyRef }).catch({});
export const volumeSource = z
  .object({
    name: z.string(),
    secret: z.object({ secretName: z.string(), items }).optional(),
    configMap: z.object({ name: z.string(), items }).optional(),
  })
  .catch({ name: '' });

/** The Secrets that a pass may read. */
export const secretsUsedBy = (name: string, spec: Spec): (string | undefined)[] => [
  tokenRefOf(name, spec).name,
  spec.licenseSecretRef?.name.trim(),
  spec.database?.connectionSecretRef.name.trim(),
  ...(spec.envFrom ?? []).map((each) => each.secretRef?.name),
  ...(spec.extraEnv ?? []).map((each) => valueSource.parse(each.valueFrom).secretKeyRef?.name),
  ...(spec.certs?.secrets ?? []).map((each) => each.name.trim()),
  ...(spec.volumes ?? []).map((each) => volumeSource.parse(each).secret?.secretName),
];

export const configMapsUsedBy = (spec: Spec): (string | undefined)[] => [
  spec.tls?.operatorAccess?.caBundleRef?.name.trim(),
  ...(spec.envFrom ?? []).map((each) => each.configMapRef?.name),
  ...(spec.extraEnv ?? []).map((each) => valueSource.parse(each.valueFrom).configMapKeyRef?.name),
  ...(spec.volumes ?? []).map((each) => volumeSource.parse(each).configMap?.name),
];
