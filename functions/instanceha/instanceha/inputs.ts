import { kinds, stalled, Stop, together, type KubeObject } from '../../../shared/index.ts';
import type { Pass } from './declaration.ts';
import { createAgentConfig, shareAgentConfig } from './default-config.ts';
import { AGENT_FILE, DEFAULT_METRICS_SECRET, namesFor } from './names.ts';
import { Blocked, missing } from './report.ts';

export type ConfigMap = NonNullable<typeof kinds.configMaps.shape>;

/** The agent's file, under the field that the source keeps it in. */
export type Agent = Pick<ConfigMap, 'data' | 'binaryData'>;

export const CA_KEYS = ['tls-ca-bundle.pem'];
export const CERTIFICATE_KEYS = ['tls.crt', 'tls.key'];

/** Everything that the pod mounts, by role. Whatever is absent, or not asked for, is undefined. */
export interface Inputs {
  clouds?: ConfigMap;
  secure?: kinds.SecretObject;
  fencing?: kinds.SecretObject;
  config?: ConfigMap;
  credential?: kinds.SecretObject;
  script?: ConfigMap;
  hmac?: kinds.SecretObject;
  caBundle?: kinds.SecretObject;
  certificate?: kinds.SecretObject;
}

const secretNamed = async ({ kube, object }: Pass, name: string | undefined) =>
  name ? kube.get(kinds.secrets, name, object.metadata.namespace) : undefined;

export async function readInputs(pass: Pass): Promise<Inputs> {
  const { spec, metadata } = pass.object;
  const names = namesFor(metadata.name);
  const configMapNamed = (name: string) => pass.kube.get(kinds.configMaps, name, metadata.namespace);
  const [clouds, secure, fencing, config, credential, script, hmac, caBundle, certificate] = await together([
    configMapNamed(spec.openStackConfigMap),
    secretNamed(pass, spec.openStackConfigSecret),
    secretNamed(pass, spec.fencingSecret),
    configMapNamed(spec.instanceHaConfigMap),
    secretNamed(pass, spec.auth?.applicationCredentialSecret),
    configMapNamed(names.script),
    secretNamed(pass, names.hmacSecret),
    secretNamed(pass, spec.caBundleSecretName),
    secretNamed(pass, spec.metricsTLS.secretName || DEFAULT_METRICS_SECRET),
  ]);
  return { clouds, secure, fencing, config, credential, script, hmac, caBundle, certificate };
}

function requireKeys(
  input: KubeObject & { data?: object; binaryData?: object },
  keys: readonly string[],
): void {
  const present = Object.keys({ ...input.data, ...input.binaryData });
  const absent = keys.find((key) => !present.includes(key));
  if (absent)
    throw new Stop(stalled('InputIncomplete', `${input.kind} ${input.metadata.name} has no key ${absent}`));
}

/** Stops at the first input that is missing or lacks a key. Returns the agent's config, made now if need be. */
export async function checkInputs(pass: Pass, inputs: Inputs): Promise<ConfigMap> {
  const { clouds, secure, fencing, credential } = inputs;
  // We become an owner first, so that the config survives its creator's deletion even while another input is
  // missing.
  await shareAgentConfig(pass, inputs.config);
  if (!clouds) throw missing('Info', 'Instance HA waiting for OpenStack ConfigMap');
  requireKeys(clouds, ['clouds.yaml']);
  if (!secure) throw missing('Warning', 'Instance HA waiting for OpenStack Config Secret');
  requireKeys(secure, ['secure.yaml']);
  if (!fencing) throw missing('Warning', 'Instance HA waiting for Fencing secret');
  requireKeys(fencing, ['fencing.yaml']);
  const config = inputs.config ?? (await createAgentConfig(pass));
  if (!config) throw missing('Warning', 'Instance HA waiting for InstanceHA ConfigMap');
  requireKeys(config, ['config.yaml']);
  if (credential) requireKeys(credential, ['AC_ID', 'AC_SECRET']);
  else if (pass.object.spec.auth?.applicationCredentialSecret)
    throw missing('Info', 'Instance HA waiting for Application Credential secret');
  return config;
}

export async function readAgent({ kube, object, settings }: Pass): Promise<Agent> {
  const name = settings.instanceha.agentConfigMap;
  const source = await kube.get(kinds.configMaps, name, object.metadata.namespace);
  for (const field of ['data', 'binaryData'] as const) {
    const file = source?.[field]?.[AGENT_FILE];
    if (file) return { [field]: { [AGENT_FILE]: file } };
  }
  throw missing('Warning', `Instance HA waiting for agent ConfigMap ${name} with key ${AGENT_FILE}`);
}

export function checkTlsInputs({ object: { spec } }: Pass, { caBundle, certificate }: Inputs): void {
  if (caBundle) requireKeys(caBundle, CA_KEYS);
  else if (spec.caBundleSecretName)
    throw new Blocked('Warning', stalled('InputMissing', `TLSInput is missing: ${spec.caBundleSecretName}`));

  const { secretName } = spec.metricsTLS;
  if (certificate) requireKeys(certificate, CERTIFICATE_KEYS);
  else if (secretName)
    throw new Blocked(
      'Info',
      stalled('InputMissing', `TLSInput is missing: secrets "${secretName}" not found`),
    );
}
