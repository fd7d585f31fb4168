import type * as z from 'zod';
import { hasStatus, type Kind, type Kube, type KubeObject } from '../../../shared/index.ts';

// NodeOverlays and CapacityBuffers. A cluster may lack their CRDs, and an older chart the permission to list them.

export async function listOptional<T extends KubeObject>(kube: Kube, kind: Kind<T>): Promise<T[]> {
  try {
    return await kube.list(kind);
  } catch (error) {
    if (hasStatus(error, 404) || hasStatus(error, 403)) return [];
    throw error;
  }
}

/** The spec, or the first thing that is wrong with it. */
export function parseSpec<Spec extends object>(schema: z.ZodType<Spec>, given: unknown): Spec | string {
  const { data, error } = schema.safeParse(given ?? {});
  const [issue] = error?.issues ?? [];
  return data ?? `${['spec', ...(issue?.path ?? [])].map(String).join('.')}: ${issue?.message}`;
}
