import { MINUTE, parseResources, type Context } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { NODE_POOL } from '../../karpenter/apis/labels.ts';
import { NotFoundError } from '../../karpenter/cloud/errors.ts';
import type { CloudProvider, Instance } from '../../karpenter/cloud/provider.ts';
import { accountOf } from '../api/account.ts';
import type { Urgency } from '../api/budget.ts';
import { Hetzner } from '../api/client.ts';
import type { HCloudNodeClass } from '../api/node-class.ts';
import type { Server, ServerType } from '../api/schemas.ts';
import { currencyOf, serverTypesOf } from './catalogue.ts';
import { serverDrift } from './drift.ts';
import { translateError } from './errors.ts';
import { leastDiskOf } from './image-sizes.ts';
import { instanceTypeOf, instanceTypesOf, rateOf, zoneLabels } from './instance-types.ts';
import { launchServer, launchStateOf } from './launch.ts';
import { Placement, removeEmptyGroups } from './placement.ts';
import { HETZNER } from './profile.ts';
import { CLAIM, isLabelValue } from './server-labels.ts';
import {
  deleteServer,
  getServer,
  isOurs,
  listServers,
  providerIdOf,
  serverIdOf,
  serverNamed,
} from './servers.ts';

const REPAIR_AFTER_MS = 5 * MINUTE;

export interface HetznerInstance extends Instance {
  server: Server;
}

export type HetznerProvider = CloudProvider<HCloudNodeClass, HetznerInstance>;

/** Hetzner Cloud, for one pass. `routine` calls are put off while the project's request allowance is low. */
export function connectHetzner(context: Context, urgency: Urgency = 'urgent'): HetznerProvider {
  const settings = context.settings.hetzner;
  const reserve = parseResources(settings.reserve);
  // Made on first use, because it stalls the pass if the cluster has no token.
  let client: Hetzner | undefined;
  let catalogue: Promise<ServerType[]> | undefined;
  const placements = new Map<string | undefined, Placement>();

  async function call<T>(use: (hetzner: Hetzner) => Promise<T>): Promise<T> {
    try {
      return await use((client ??= new Hetzner(context, urgency)));
    } catch (error) {
      throw translateError(error);
    }
  }

  const instanceOf = (hetzner: Hetzner, server: Server): HetznerInstance => ({
    server,
    id: server.id,
    providerID: providerIdOf(server),
    name: server.name,
    createdAtMs: Date.parse(server.created),
    deleting: server.status === 'deleting',
    claimName: isOurs(hetzner, server) ? server.labels[CLAIM] : undefined,
    // With no locations it has no offerings, so the time does not matter.
    type: instanceTypeOf(server.server_type, { nowMs: 0, reserve, locations: [] }),
    labels: server.location ? zoneLabels(server.location.name) : {},
    imageID: server.image ? String(server.image.id) : undefined,
    rate: rateOf(server.server_type, server.location?.name),
  });

  return {
    ...HETZNER,
    options: settings,
    configured: !!settings.token,
    accountScope: () => accountOf(context).scope,
    create: (request) =>
      call(async (hetzner) => {
        const pool = request.claim.metadata.labels?.[NODE_POOL];
        const spread = request.nodeClass.spec.placementGroupStrategy === 'spread';
        if (!isLabelValue(request.claim.metadata.name))
          throw new OutboardError('the name does not fit in a Hetzner label; use at most 63 characters');
        const placement = spread ? remember(placements, pool, () => new Placement(hetzner, pool)) : undefined;
        const { server, actions, warnings } = await launchServer(hetzner, request, placement);
        return { instance: instanceOf(hetzner, server), operations: actions, warnings };
      }),
    pollLaunch: (providerID, actions) =>
      call((hetzner) => launchStateOf(hetzner, serverIdOf(providerID), actions)),
    delete: ({ server }) =>
      call(async (hetzner) => {
        if (await deleteServer(hetzner, server)) throw new NotFoundError(`server ${server.id} is gone`);
      }),
    get: (providerID) =>
      call(async (hetzner) => {
        const server = await getServer(hetzner, serverIdOf(providerID));
        if (!server) throw new NotFoundError(`Hetzner has no server ${providerID}`);
        return instanceOf(hetzner, server);
      }),
    findByName: (name) =>
      call(async (hetzner) => {
        const server = await serverNamed(hetzner, name);
        return server && instanceOf(hetzner, server);
      }),
    list: () =>
      call(async (hetzner) => (await listServers(hetzner)).map((each) => instanceOf(hetzner, each))),
    getInstanceTypes: (nodeClass) =>
      call(async (hetzner) =>
        instanceTypesOf(await (catalogue ??= serverTypesOf(hetzner)), {
          nowMs: context.now(),
          reserve,
          locations: nodeClass?.spec.locations,
          leastDiskGB: nodeClass && leastDiskOf(nodeClass),
          architectures:
            nodeClass && (nodeClass.status?.resolvedImages ?? []).map(({ architecture }) => architecture),
        }),
      ),
    isDrifted: (claim, nodeClass, { server }) => serverDrift(claim, nodeClass, server),
    repairPolicies: () =>
      (settings.repair ? ['False', 'Unknown'] : []).map((conditionStatus) => ({
        conditionType: 'Ready',
        conditionStatus,
        tolerationMs: REPAIR_AFTER_MS,
      })),
    currency: () => call(currencyOf),
    cleanUp: (poolsInUse) => call((hetzner) => removeEmptyGroups(hetzner, poolsInUse)),
  };
}
