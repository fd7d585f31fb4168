import * as z from 'zod';
import { OutboardError } from '../../../shared/util/errors.ts';
import type { CloudId, LaunchRequest, LaunchState } from '../../karpenter/cloud/provider.ts';
import type { Hetzner } from '../api/client.ts';
import { meaningOf, means } from '../api/errors.ts';
import type { HCloudNodeClass } from '../api/node-class.ts';
import { action } from '../api/schemas.ts';
import { coreError, translateRefusal } from './errors.ts';
import { placeOrder } from './order.ts';
import type { Placement } from './placement.ts';
import { getServer } from './servers.ts';
import { userDataOf } from './user-data.ts';

const MAX_GROUPS_TRIED = 6;

/** Orders a server, in a placement group with room if its class asks for one. */
export async function launchServer(
  hetzner: Hetzner,
  request: LaunchRequest<HCloudNodeClass>,
  placement: Placement | undefined,
) {
  const userData = await userDataOf(hetzner.context, request.nodeClass.spec);
  for (let tries = 1; ; tries++) {
    const group = await placement?.groupWithRoom();
    try {
      const ordered = await placeOrder(hetzner, { ...request, userData, group });
      const message = 'launched without a placement group: the project can hold no more';
      return {
        ...ordered,
        warnings: placement && group === undefined ? [{ reason: 'NoPlacementGroup', message }] : [],
      };
    } catch (error) {
      if (!means(error, 'group-full') || group === undefined || tries === MAX_GROUPS_TRIED)
        throw translateRefusal(error);
      placement?.noteFull(group);
    }
  }
}

export async function launchStateOf(
  hetzner: Hetzner,
  id: number,
  actionIds: readonly CloudId[] | undefined,
): Promise<LaunchState> {
  if (!actionIds) {
    // The reply that named the actions was lost, so the server's own state has to tell.
    const server = await getServer(hetzner, id);
    if (!server) return failure({ code: 'not_found', message: 'the server no longer exists' });
    return { state: server.status === 'running' ? 'done' : 'running' };
  }
  const request = {
    path: '/actions',
    query: { id: actionIds.map(Number) },
    words: "read the server's actions",
  };
  const { actions } = await hetzner.request(request, z.object({ actions: z.array(action) }));
  const failed = actions.find(({ status }) => status === 'error');
  if (failed) return failure(failed.error ?? { code: 'action_failed', message: 'no reason given' });
  return { state: actions.some(({ status }) => status === 'running') ? 'running' : 'done' };
}

function failure(said: { code: string; message: string }): LaunchState {
  const message = `${said.code}: ${said.message}`;
  return { state: 'failed', error: coreError(meaningOf(said), message) ?? new OutboardError(message) };
}
