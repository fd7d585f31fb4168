import * as z from 'zod';
import { kinds, type Secrets } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import type { Pass } from './declaration.ts';
import { isAgentOf, variableOf, type Deployment } from './deployment.ts';
import { CA_KEYS, CERTIFICATE_KEYS, type ConfigMap, type Inputs } from './inputs.ts';

/** The Go operator's `CONFIG_HASH`, and our digest of the inputs that it stood for when we took over. */
const INHERITED_HASH = 'outboard.dev/inherited-hash';
const inheritedSchema = z.object({ version: z.literal(1), configHash: z.string(), inputs: z.string() });
type Inherited = z.infer<typeof inheritedSchema>;

/** The Go operator's hashes have an alphabet of their own, and ours are hex. */
const GO_HASH = /^n[4-9bcdfh]+q$/;

/**
 * Inputs are keyed by role, so that a Secret cannot hide a ConfigMap of the same name. Any change here restarts
 * every agent.
 */
export function digestOf(secrets: Secrets, inputs: Inputs): string {
  const files = (map?: ConfigMap) => map && { data: map.data, binaryData: map.binaryData };
  const whole = (secret?: kinds.SecretObject) => secret && { type: secret.type, data: secret.data };
  const only = (keys: string[], secret?: kinds.SecretObject) =>
    secret && keys.map((key) => secret.data?.[key]);
  return secrets.digest({
    clouds: files(inputs.clouds),
    config: files(inputs.config),
    script: files(inputs.script),
    secure: whole(inputs.secure),
    fencing: whole(inputs.fencing),
    credential: whole(inputs.credential),
    hmac: whole(inputs.hmac),
    caBundle: only(CA_KEYS, inputs.caBundle),
    certificate: only(CERTIFICATE_KEYS, inputs.certificate),
  });
}

/**
 * Records the inputs of a pod that the Go operator started. It runs before we write any input. Otherwise, after a
 * stop in between, a new agent or key would be taken for the running one.
 */
export async function inheritHash(pass: Pass, deployment: Deployment | undefined, found: Inputs) {
  const noted = inheritedSchema.safeParse(parseJson(pass.object.metadata.annotations?.[INHERITED_HASH])).data;
  const configHash =
    deployment && isAgentOf(pass.object, deployment) && variableOf(deployment, 'CONFIG_HASH');
  if (!configHash || !GO_HASH.test(configHash) || configHash === noted?.configHash) return noted;
  const inherited: Inherited = { version: 1, configHash, inputs: digestOf(pass.secrets, found) };
  await pass.annotate(
    { [INHERITED_HASH]: JSON.stringify(inherited) },
    "keep the running agent's CONFIG_HASH until an input changes",
  );
  return inherited;
}

export function configHashFor(secrets: Secrets, inputs: Inputs, inherited: Inherited | undefined): string {
  const digest = digestOf(secrets, inputs);
  return inherited?.inputs === digest ? inherited.configHash : digest;
}
