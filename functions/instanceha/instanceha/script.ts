import { kinds } from '../../../shared/index.ts';
import type { Pass } from './declaration.ts';
import type { Agent, ConfigMap } from './inputs.ts';
import { AGENT_FILE, namesFor, ownerLabels } from './names.ts';

/** Copies the agent into the ConfigMap that the pod mounts, which holds that one file and nothing else. */
export async function copyAgent(
  { children, kube, object }: Pass,
  agent: Agent,
  live: ConfigMap | undefined,
): Promise<ConfigMap> {
  const metadata = { name: namesFor(object.metadata.name).script, labels: ownerLabels(object) };
  const script = await children.apply(kinds.configMaps, { metadata, ...agent }, { live: live ?? null });

  // An apply leaves the keys that others have added.
  const strays = Object.keys({ ...script.data, ...script.binaryData }).filter((key) => key !== AGENT_FILE);
  if (strays.length === 0) return script;
  const removed = Object.fromEntries(strays.map((key) => [key, null]));
  return kube.patch(kinds.configMaps, script, { data: removed, binaryData: removed });
}
