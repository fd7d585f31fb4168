import { SCHEMA_VERSION } from '../../events/names.ts';
import type { Change } from '../../events/schema.ts';
import { watchedBy } from '../dispatch/watches.ts';
import { isSelected } from '../kube/list-selectors.ts';
import { controllerOf, sameKind } from '../kube/types.ts';
import type { Declaration, Watch } from '../operator/declaration.ts';
import { sameJson } from '../util/json.ts';
import type { Raw } from './edits.ts';
import type { Edit } from './writes.ts';

/** The event that the forwarder would send this function for a planned write, if any. */
export function eventFor(declaration: Declaration, { entry, previous }: Edit): Change | undefined {
  const { kind, namespace, name = '', planned } = entry;
  const seen = (watch: Watch, object: Raw | undefined): unknown => {
    if (!object || !isSelected(object, watch)) return undefined;
    // A planned write keeps the version, which is all that some views look at.
    const resourceVersion = object === planned ? 'next' : object.metadata.resourceVersion;
    return watch.view ? watch.view({ ...object, metadata: { ...object.metadata, resourceVersion } }) : object;
  };
  const matters = watchedBy(declaration).some(
    (watch) => sameKind(watch.kind, kind) && !sameJson(seen(watch, previous), seen(watch, planned)),
  );
  const object = planned ?? previous;
  if (!matters || !object || sameJson(previous, planned)) return undefined;
  const { apiVersion } = kind;
  const owner = controllerOf(object);
  return {
    schemaVersion: SCHEMA_VERSION,
    apiVersion,
    kind: kind.kind,
    namespace,
    name,
    owner,
    deleted: !planned,
  };
}
