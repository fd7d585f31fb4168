import { FIELD_MANAGER } from '../../effects/kube-operation.ts';
import type { Secrets } from '../../effects/secrets.ts';
import type { KubeError } from '../../kube/request.ts';
import type { KubeObject, Manifest } from '../../kube/types.ts';
import { stalled, type Unfinished } from '../../operator/outcome.ts';
import { isJsonObject, mergePatchBetween, type JsonObject } from '../../util/json.ts';
import { contains } from './compare.ts';
import { ownsPath } from './managed-fields.ts';

// An apply merges our fields with an editor's. That repairs most edits, but in a few places the sum is invalid:
// two ports of one name, or a variable with both `value` and `valueFrom`. There ours must replace theirs.

/** Lists whose items are replaced whole, by name. */
const NAMED_ITEMS = new Set(['ports', 'env', 'volumes']);
/** Fields that hold one of several alternatives. */
const ONE_OF = /^(strategy|updateStrategy|(liveness|readiness|startup)Probe|preStop|postStart|backend)$/;

/** A merge patch that puts those parts back as the manifest has them. Undefined if none of them differs. */
export function repairPatch(secrets: Secrets, live: KubeObject, wanted: Manifest): JsonObject | undefined {
  const { spec } = live as { spec?: unknown };
  if (!isJsonObject(spec)) return undefined;
  const patch = mergePatchBetween(spec, repaired(secrets, spec, wanted.spec, 'spec') as JsonObject);
  return Object.keys(patch).length > 0 ? { spec: patch } : undefined;
}

function repaired(secrets: Secrets, live: unknown, wanted: unknown, field: string): unknown {
  if (wanted === undefined || contains(secrets, live, wanted)) return live;
  if (ONE_OF.test(field)) return wanted;
  if (isJsonObject(live) && isJsonObject(wanted))
    return Object.fromEntries(
      Object.entries(live).map(([name, value]) => [name, repaired(secrets, value, wanted[name], name)]),
    );
  if (!Array.isArray(live) || !Array.isArray(wanted)) return live;
  const items = wanted.filter(isJsonObject);
  return live.map((item: unknown) => {
    if (!isJsonObject(item)) return item;
    // Only a lone port may have no name.
    const ours =
      field === 'ports' && live.length === 1 ? items[0] : items.find(({ name }) => name === item.name);
    if (!NAMED_ITEMS.has(field)) return item.name ? repaired(secrets, item, ours, '') : item;
    return ours && !contains(secrets, item, ours) ? ours : item;
  });
}

/**
 * Names the edit that the API server's refusal is due to. Undefined if the manifest itself is at fault.
 * `acceptedBefore` says that this very manifest has been applied.
 */
export function blameEdit(
  live: KubeObject,
  error: KubeError,
  acceptedBefore: boolean,
): Unfinished | undefined {
  const refused = /is invalid: \[?([\w.]+)/.exec(error.message)?.[1]?.split('.') ?? [];
  const others = (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => manager !== FIELD_MANAGER && !subresource,
  );
  const frozen = /`immutable` is set/.test(error.message);
  const editors = others.filter(
    (entry) =>
      (frozen && ownsPath(entry, 'immutable')) ||
      (refused.length > 0 && refused[0] !== 'metadata' && ownsPath(entry, ...refused)),
  );
  if (editors.length === 0 && !acceptedBefore) return undefined;
  const { name, namespace } = live.metadata;
  const by =
    editors.length > 0 ? ` by ${[...new Set(editors.map(({ manager }) => manager))].join(', ')}` : '';
  const message =
    `${live.kind} ${namespace}/${name} was edited${by}, and the API server refuses our fields on top of that edit; ` +
    `undo the edit, or delete the ${live.kind} so that it is made again: ${error.message}`;
  return stalled('ChildEdited', message, 10_000);
}
