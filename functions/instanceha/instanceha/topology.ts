import { failed, Stop, type LoosePassOf } from '../../../shared/index.ts';
import { topologies, type Topology } from './companions.ts';
import type { instanceHa, Pass } from './declaration.ts';
import { namesFor } from './names.ts';

/**
 * Removes our finalizer from every Topology except the named one, and returns that one. It reads the finalizers,
 * because the status can be out of date after a stop.
 */
export async function releaseTopologies({ kube, object }: LoosePassOf<typeof instanceHa>, except?: string) {
  const { name, namespace } = object.metadata;
  const { topologyFinalizer } = namesFor(name);
  const all = (await kube.listIfServed(topologies, { namespace })) ?? [];
  for (const topology of all) {
    const { metadata } = topology;
    if (metadata.name === except || !metadata.finalizers?.includes(topologyFinalizer)) continue;
    const finalizers = metadata.finalizers.filter((each) => each !== topologyFinalizer);
    const words = `release Topology ${namespace}/${metadata.name}`;
    await kube.patch(topologies, topology, { metadata: { finalizers } }, { words });
  }
  return all.find(({ metadata }) => metadata.name === except);
}

/** Holds the referenced Topology, and no other, against deletion. */
export async function holdTopology(pass: Pass): Promise<Topology | undefined> {
  const { metadata, spec } = pass.object;
  const { namespace } = metadata;
  const name = spec.topologyRef?.name;
  const topology = await releaseTopologies(pass, name);
  if (name && !topology) throw new Stop(failed('InputMissing', `Topology ${name} not found`));

  const { topologyFinalizer } = namesFor(metadata.name);
  const held = topology?.metadata.finalizers ?? [];
  if (topology && !held.includes(topologyFinalizer)) {
    if (topology.metadata.deletionTimestamp)
      throw new Stop(failed('InputMissing', `Topology ${name} is being deleted`));
    const words = `hold Topology ${namespace}/${name} against deletion`;
    await pass.kube.patch(
      topologies,
      topology,
      { metadata: { finalizers: [...held, topologyFinalizer] } },
      { words },
    );
  }
  pass.status.set({ lastAppliedTopology: topology && { name, namespace } });
  return topology;
}
