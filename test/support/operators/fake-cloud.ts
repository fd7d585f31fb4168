import { LabelSchema } from '../../../functions/karpenter/apis/label-schema.ts';
import { ARCH, INSTANCE_TYPE, OS } from '../../../functions/karpenter/apis/labels.ts';
import {
  InsufficientCapacityError,
  NameTakenError,
  NotFoundError,
} from '../../../functions/karpenter/cloud/errors.ts';
import { clusterKind } from '../../../shared/kube/types.ts';
import { SECOND } from '../../../shared/util/duration.ts';
import { ZONE } from '../../../functions/karpenter/apis/labels.ts';

// A cloud that exists only in memory. Its labels, IDs, volume driver and currency all differ from Hetzner's.

export const fakeClasses = clusterKind('nimbus.example.com/v1', 'NimbusClass', 'nimbusclasses');
export const TIER = 'nimbus.example.com/tier';

export const NIMBUS = {
  name: 'Nimbus',
  id: 'nimbus',
  supportedNodeClasses: [fakeClasses],
  providerIdPrefix: 'nimbus:///',
  labels: new LabelSchema({ wellKnown: [TIER], aliases: { 'disk.nimbus.example.com/site': ZONE } }),
  volumeLimits: { 'disk.nimbus.example.com': 16 },
  billing: { incrementMs: SECOND, monthlyCap: false },
};

const typeOf = (name, cores, price) => {
  const capacity = { cpu: cores * 1000, memory: cores * 2 ** 31, pods: 32 };
  return {
    name,
    labels: { [INSTANCE_TYPE]: name, [ARCH]: 'amd64', [OS]: 'linux', [TIER]: name },
    capacity,
    allocatable: capacity,
    offerings: ['north', 'south'].map((zone) => ({ zone, labels: { [ZONE]: zone }, price, available: true })),
  };
};

export class FakeCloud {
  types = [typeOf('small', 2, 0.02), typeOf('large', 8, 0.09)];
  /** By provider ID. */
  instances = new Map();
  /** Each is `type@zone`. */
  soldOut = new Set();
  repairPolicies = [];
  #made = 0;

  add(name, { type = this.types[0], zone = 'north', createdAtMs = Date.now(), imageID } = {}) {
    const id = `vm-${++this.#made}`;
    const providerID = NIMBUS.providerIdPrefix + id;
    const instance = {
      id,
      providerID,
      name,
      claimName: name,
      createdAtMs,
      deleting: false,
      type,
      labels: { [ZONE]: zone },
      imageID,
    };
    this.instances.set(providerID, instance);
    return instance;
  }

  connect = (context) => {
    const named = (name) => [...this.instances.values()].find((each) => each.name === name);
    const get = async (providerID) =>
      this.instances.get(providerID) ?? Promise.reject(new NotFoundError(providerID));
    return {
      ...NIMBUS,
      options: { steerPods: false },
      configured: true,
      accountScope: () => 'nimbus',
      create: async ({
        claim: {
          metadata: { name },
        },
        nodeClass,
        type,
        offering: { zone },
      }) => {
        if (named(name)) throw new NameTakenError(name);
        if (this.soldOut.has(`${type.name}@${zone}`))
          throw new InsufficientCapacityError(`no ${type.name} in ${zone}`);
        return {
          instance: this.add(name, { type, zone, createdAtMs: context.now(), imageID: nodeClass.spec.image }),
          operations: ['op-1'],
        };
      },
      pollLaunch: async () => ({ state: 'done' }),
      // As in a real cloud, the server is still there when the call returns.
      delete: async ({ providerID }) => {
        const instance = await get(providerID);
        if (instance.deleting) this.instances.delete(providerID);
        instance.deleting = true;
      },
      get,
      findByName: async (name) => named(name),
      list: async () => [...this.instances.values()],
      getInstanceTypes: async () => this.types,
      isDrifted: (_, { spec }, { imageID }) =>
        spec.image === imageID
          ? { type: 'not-drifted' }
          : { type: 'drifted', reason: 'OtherImage', message: spec.image },
      repairPolicies: () => this.repairPolicies,
      currency: async () => 'CHF',
    };
  };
}
