import { parseDuration } from '../../../shared/util/duration.ts';
import type { SecretKeyRef } from '../apis/kinds.ts';
import type { Request } from './declaration.ts';
import { Refusal } from './stops.ts';

const SECRET_NAME = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const SECRET_KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;

export function locationFor({ metadata, spec: { kubeconfigSecretRef: given } }: Request): SecretKeyRef {
  return given
    ? { name: given.name, key: given.key || 'kubeconfig' }
    : { name: `${metadata.name}-binding-response`, key: 'binding-response' };
}

/** Refuses a spec that cannot work, and returns the consumer's identity. */
export function checkSpec(object: Request): string {
  const { clusterIdentity, ttlAfterFinished } = object.spec;
  const { name, key } = locationFor(object);
  const invalid = (problem: string) => new Refusal('InvalidSpec', `${problem}, in a new request`);
  if (!clusterIdentity.identity?.trim())
    throw invalid(
      "spec.clusterIdentity.identity is empty; give the UID of the consumer's kube-system namespace",
    );
  if (ttlAfterFinished !== undefined && parseDuration(ttlAfterFinished) === undefined)
    throw invalid('spec.ttlAfterFinished is not a duration; write it as 300s, 90m or 24h');
  if (!SECRET_NAME.test(name))
    throw invalid(
      'the response Secret cannot have that name; give a valid one in spec.kubeconfigSecretRef.name',
    );
  if (!SECRET_KEY.test(key))
    throw invalid(
      'spec.kubeconfigSecretRef.key cannot be a key of a Secret; use letters, digits, dots and dashes',
    );
  return clusterIdentity.identity;
}
