import type { Kube } from '../effects/kube.ts';
import type { CheckedManifest } from '../kube/manifest.ts';
import type { Kind, KubeObject, Manifest } from '../kube/types.ts';
import { OutboardError } from '../util/errors.ts';

/** Creates the object, or reads the one that got there first. The caller must judge what comes back. */
export async function createOrRead<T extends KubeObject, Model = unknown, Given extends Manifest = Manifest>(
  kube: Kube,
  kind: Kind<T, Model>,
  manifest: CheckedManifest<Given, Model>,
  words?: string,
): Promise<T> {
  const { name, namespace } = manifest.metadata;
  const object = (await kube.create<T>(kind, manifest, words)) ?? (await kube.get(kind, name, namespace));
  if (!object) throw new OutboardError(`${kind.kind} ${name} was created and deleted during the pass`);
  return object;
}

/** For an object that is made once and then left alone. It writes nothing if the object exists. */
export async function ensure<T extends KubeObject, Model = unknown, Given extends Manifest = Manifest>(
  kube: Kube,
  kind: Kind<T, Model>,
  manifest: CheckedManifest<Given, Model>,
): Promise<T> {
  const { name, namespace } = manifest.metadata;
  return (await kube.get(kind, name, namespace)) ?? createOrRead<T>(kube, kind, manifest);
}
