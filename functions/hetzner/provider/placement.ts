import * as z from 'zod';
import { NODE_POOL } from '../../karpenter/apis/labels.ts';
import type { Hetzner } from '../api/client.ts';
import { means } from '../api/errors.ts';
import { placementGroup, type PlacementGroup } from '../api/schemas.ts';
import { CLUSTER, hasLabels, ownerLabels, selectorOf } from './server-labels.ts';

const GROUP_SIZE = 10;

/** Finds room in a pool's spread groups, which are named BASE, BASE-2, BASE-3 and so on. */
export class Placement {
  readonly #hetzner: Hetzner;
  readonly #pool: string | undefined;
  readonly #full = new Set<number>();
  #groups: PlacementGroup[] | undefined;

  constructor(hetzner: Hetzner, pool: string | undefined) {
    this.#hetzner = hetzner;
    this.#pool = pool;
  }

  /** Undefined if all are full and the project can hold no more groups. */
  async groupWithRoom(): Promise<number | undefined> {
    for (let attempt = 1; ; attempt++) {
      // Not by label: the groups that the Go provider made have none.
      this.#groups ??= await this.#hetzner.list('placement_groups', placementGroup, { type: 'spread' });
      const choice = this.#choose(this.#groups);
      if (typeof choice !== 'string') return choice.id;
      try {
        this.#groups.push(await this.#create(choice));
      } catch (error) {
        if (means(error, 'quota')) return undefined;
        if (!means(error, 'name-taken') || attempt > 3) throw error;
        this.#groups = undefined;
      }
    }
  }

  /** Another launch took the last place. */
  noteFull(id: number): void {
    this.#full.add(id);
  }

  /** The first group with room, or else the first free name. */
  #choose(groups: readonly PlacementGroup[]): PlacementGroup | string {
    const { clusterName } = this.#hetzner.account;
    const base = ['karpenter', clusterName, this.#pool].filter(Boolean).join('-');
    const nameAt = (index: number): string => (index === 0 ? base : `${base}-${index + 1}`);
    // The second group of pool `a` has the same name as the first of pool `a-2`.
    const isThisPools = ({ name, labels }: PlacementGroup): boolean =>
      labels[CLUSTER] ? labels[CLUSTER] === clusterName && labels[NODE_POOL] === this.#pool : name === base;
    const withRoom = groups
      .filter((each) => isThisPools(each) && each.servers.length < GROUP_SIZE && !this.#full.has(each.id))
      .sort((a, b) => a.name.length - b.name.length || (a.name < b.name ? -1 : 1));
    let free = 0;
    while (groups.some(({ name }) => name === nameAt(free))) free++;
    return withRoom[0] ?? nameAt(free);
  }

  async #create(name: string): Promise<PlacementGroup> {
    const body = { name, type: 'spread', labels: ownerLabels(this.#hetzner.account, this.#pool) };
    const words = `create placement group ${name} at Hetzner`;
    const assume = { placement_group: { ...body, id: 0, servers: [] } };
    const request = { method: 'POST', path: '/placement_groups', body, words, assume } as const;
    return (await this.#hetzner.request(request, z.object({ placement_group: placementGroup })))
      .placement_group;
  }
}

/** Deletes the cluster's empty groups, except those of these pools. Undefined stands for claims with no pool. */
export async function removeEmptyGroups(hetzner: Hetzner, inUse: ReadonlySet<string | undefined>) {
  const ours = ownerLabels(hetzner.account);
  const groups = await hetzner.list('placement_groups', placementGroup, { label_selector: selectorOf(ours) });
  for (const { id, name, labels, servers } of groups) {
    if (servers.length > 0 || inUse.has(labels[NODE_POOL]) || !hasLabels(labels, ours)) continue;
    const words = `delete the empty placement group ${name} at Hetzner`;
    await hetzner.find({ method: 'DELETE', path: `/placement_groups/${id}`, words, assume: {} }, z.unknown());
  }
}
