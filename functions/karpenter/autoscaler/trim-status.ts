import { sameJson } from '../../../shared/util/json.ts';
import type { Pod } from '../apis/pods.ts';

const CONDITIONS = ['PodScheduled', 'Ready', 'PodResizePending'];

/** What planning reads of a pod's status. Sizes are kept only where they differ from the spec, as in a resize. */
export function trimStatus({ spec, status }: Pod): Pod['status'] {
  if (!status) return undefined;
  const { phase, startTime, nominatedNodeName, conditions, allocatedResources, resources } = status;
  const containers = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
  const resizing = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])].filter(
    (each) => {
      const wanted = containers.find(({ name }) => name === each.name)?.resources?.requests ?? {};
      return [each.allocatedResources, each.resources?.requests].some((has) => has && !sameJson(has, wanted));
    },
  );
  return {
    phase,
    startTime,
    nominatedNodeName,
    ...(spec?.resources && { allocatedResources, resources }),
    conditions: conditions
      ?.filter(({ type }) => CONDITIONS.includes(type))
      .map(({ type, status, reason, lastTransitionTime, message }) => ({
        type,
        status,
        reason,
        lastTransitionTime,
        ...(type === 'PodScheduled' && message && { message }),
      })),
    ...(resizing.length > 0 && {
      containerStatuses: resizing.map(({ name, image, imageID, ready, restartCount, ...each }) => ({
        name,
        image,
        imageID,
        ready,
        restartCount,
        allocatedResources: each.allocatedResources,
        resources: each.resources,
      })),
    }),
  };
}
