import { OutboardError } from '../errors.ts';
import type { Kind, KubeObject, Manifest } from '../kube/types.ts';
import type { Kube } from './kube.ts';

/** Creates the object, or reads the one that got there first. The caller must judge what comes back. */
export async function createOrRead<T extends KubeObject>(
  kube: Kube,
  kind: Kind<T>,
  manifest: Manifest,
  words?: string,
): Promise<T> {
  const { name, namespace } = manifest.metadata;
  const object = (await kube.create(kind, manifest, words)) ?? (await kube.get(kind, name, namespace));
  if (!object) throw new OutboardError(`${kind.kind} ${name} came and went during the pass`);
  return object;
}

/** For an object that is made once and then left alone. It writes nothing if the object exists. */
export async function ensure<T extends KubeObject>(
  kube: Kube,
  kind: Kind<T>,
  manifest: Manifest,
): Promise<T> {
  const { name, namespace } = manifest.metadata;
  return (await kube.get(kind, name, namespace)) ?? createOrRead(kube, kind, manifest);
}
