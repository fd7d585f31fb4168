import * as z from 'zod';
import type { Secrets } from '../../effects/secrets.ts';
import { controls, type KubeObject, type Manifest } from '../../kube/types.ts';
import { APPLIED, type TemplateOptions } from '../../operator/children.ts';
import type { Resource } from '../../operator/declaration.ts';
import { replicaFailureOf } from '../../operator/replica-failure.ts';
import { conditionOf } from '../../operator/status.ts';
import { parseJson } from '../../util/json.ts';
import { sameTemplate } from './compare.ts';
import { ownsPath } from './managed-fields.ts';
import { specOf, withSpec } from './workloads.ts';

/** On a workload: the revision of the pod template that it has. */
export const TEMPLATE_REVISION = 'outboard.dev/template-revision';
/** On a workload, while it keeps an older template: digests of what must not change for it to stay held. */
export const HELD_TEMPLATE = 'outboard.dev/held-template';
/** On the object: a revision that may be rolled out now, or any other text for every revision. */
export const ROLL_PODS = 'outboard.dev/roll-pods';

const holdSchema = z.object({
  version: z.literal(1),
  revision: z.number(),
  /** Of the object's spec and the live template. */
  found: z.string(),
  /** Of the template that is waiting. */
  waiting: z.string(),
});

export interface Workload {
  owner: Resource;
  live: KubeObject;
  wanted: Manifest;
}

/** The manifest without its template, if the workload is to keep the one that it has. */
export function heldManifest(
  secrets: Secrets,
  workload: Workload,
  options: TemplateOptions,
): Manifest | undefined {
  const { owner, live, wanted } = workload;
  const { revision, inputs = () => undefined } = options;
  const [running, waiting] = [specOf(live).template, specOf(wanted).template];
  const { annotations = {} } = live.metadata;
  if (!running || !waiting || Number(annotations[TEMPLATE_REVISION]) >= revision) return undefined;
  const asked = owner.metadata.annotations?.[ROLL_PODS];
  if (asked && asked !== 'false' && !(Number(asked) < revision)) return undefined;
  // No pod would be restarted, and the new template may be what lets one start.
  if (replicaFailureOf(live) && !(live as Resource<unknown, { replicas?: number }>).status?.replicas)
    return undefined;
  const digest = (value: unknown): string => secrets.digest(value).slice(0, 20);
  if (digest(inputs(running)) !== digest(inputs(waiting)) || sameTemplate(secrets, running, waiting))
    return undefined;

  const hold = { version: 1, revision, found: digest([owner.spec, running]), waiting: digest(waiting) };
  const before = holdSchema.safeParse(parseJson(annotations[HELD_TEMPLATE])).data;
  const holds = before
    ? before.found === hold.found && (before.revision !== revision || before.waiting === hold.waiting)
    : controls(owner, live) && !hasUnappliedEdit(owner, live);
  if (!holds) return undefined;
  const { [APPLIED]: applied, [TEMPLATE_REVISION]: stamp, ...rest } = wanted.metadata.annotations ?? {};
  const metadata = { ...wanted.metadata, annotations: { ...rest, [HELD_TEMPLATE]: JSON.stringify(hold) } };
  return { ...withSpec(wanted, { template: undefined }), metadata };
}

/** For a workload that we meet for the first time: whether its object has an edit that may not have reached it. */
function hasUnappliedEdit(owner: Resource, live: KubeObject): boolean {
  const { generation } = owner.metadata;
  if (generation === 1) return false;
  const ready = conditionOf(owner, 'Ready');
  const observed = (owner.status as { observedGeneration?: number } | undefined)?.observedGeneration;
  if ((observed ?? ready?.observedGeneration ?? generation) !== generation) return true;
  // The pass that saw the edit may have ended before it came to the workload.
  return ready?.status === 'False' && specWrittenAt(owner) > specWrittenAt(live);
}

const specWrittenAt = ({ metadata }: KubeObject): number =>
  Math.max(
    0,
    ...(metadata.managedFields ?? [])
      .filter((entry) => !entry.subresource && ownsPath(entry, 'spec'))
      .map((entry) => Date.parse(entry.time ?? '') || 0),
  );

export const describeHold = ({ owner, live }: Workload, { revision }: TemplateOptions): string => {
  const { name, namespace } = owner.metadata;
  const object = `${owner.kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`;
  return (
    `a newer pod template is waiting for ${live.kind} ${live.metadata.name}; the pods restart with it at the next ` +
    `edit of the spec, or after: kubectl annotate --overwrite ${object} ${ROLL_PODS}=${revision}`
  );
};
