import {
  attempt,
  combine,
  StatusDraft,
  type Context,
  type Kind,
  type KubeObject,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { mergePatchBetween, type JsonObject } from '../../../shared/util/json.ts';
import { nodeOverlays } from '../apis/node-overlay.ts';
import type { Overlay } from '../cloud/overlays.ts';

type WithStatus = KubeObject & { status?: JsonObject };

/** For the kinds that have no function of their own. A status that cannot be saved holds up no purchase. */
export async function saveStatuses<T extends { object: WithStatus }>(
  { kube, now }: Context,
  kind: Kind,
  all: readonly T[],
  fill: (each: T, draft: StatusDraft<JsonObject>) => void,
): Promise<Outcome> {
  const outcomes = await inParallel(all, (each) =>
    attempt(async () => {
      const { metadata, status: before = {} } = each.object;
      const draft = new StatusDraft<JsonObject>(before, metadata.generation, now);
      fill(each, draft);
      const status = mergePatchBetween(before, draft.current);
      if (Object.keys(status).length > 0)
        await kube.patch(kind, each.object, { status }, { subresource: 'status' });
    }, 'StatusNotSaved'),
  );
  return combine(...outcomes);
}

export const reportOverlays = (context: Context, overlays: readonly Overlay[]): Promise<Outcome> =>
  saveStatuses(context, nodeOverlays, overlays, ({ problem }, draft) => {
    for (const type of ['ValidationSucceeded', 'Ready'])
      draft.condition(type, !problem, problem?.reason ?? type, problem?.message);
  });
