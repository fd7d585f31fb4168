import { conditionOf } from '../../shared/runtime/status.ts';

export function isReadyNow(object) {
  const ready = object && conditionOf(object, 'Ready');
  return ready?.status === 'True' && ready.observedGeneration === object.metadata.generation;
}

/** How many writing calls the stand-in has had about servers and groups with `id` in their name. */
export function writesAbout(hetzner, id) {
  const writes = hetzner.calls.filter(({ method }) => method !== 'GET');
  const mentioned = JSON.stringify(
    hetzner.calls.flatMap(({ response: { body = {} } = {} }) =>
      [body.server, body.placement_group, ...(body.servers ?? []), ...(body.placement_groups ?? [])]
        .filter((each) => each?.name.includes(id))
        .map((each) => each.id),
    ),
  );
  return writes.filter(
    ({ body, path }) => body?.name.includes(id) ?? mentioned.includes(path.split('/').at(-1)),
  ).length;
}

export const podOn = (nodeName, namespace, name, { spec = {}, ...metadata } = {}) => ({
  metadata: { name, namespace, ...metadata },
  spec: { nodeName, containers: [{ name: 'main', image: 'example.com/app' }], ...spec },
});
