import { compareText, groupBy, remember } from '../../../shared/util/collections.ts';
import type { Node, NodeClaim } from '../apis/kinds.ts';
import { HOSTNAME } from '../apis/labels.ts';
import type { Pod } from '../apis/pods.ts';
import { allows, requirementOf, type Expression } from '../apis/requirements.ts';
import type { Storage } from '../scheduling/snapshot.ts';
import { claimNamesOf } from '../scheduling/volumes.ts';
import type { Blocker } from './blocker.ts';

/** On a Node or its claim: `"true"` lets the node go although volumes are lost with it. */
export const ALLOW_VOLUME_LOSS = 'outboard.dev/allow-volume-loss';

type Volume = Storage['volumes'][number];

interface LocalVolume {
  volume: string;
  /** `namespace/name` of its PersistentVolumeClaim. */
  claim: string;
  /** It belongs to one pod and is deleted with it, so it holds nothing to keep. */
  ephemeral: boolean;
}

const termsOf = ({ spec }: Volume) => spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [];

const isOnDisk = ({ spec }: Volume): boolean => !!(spec?.local ?? spec?.hostPath);

const meets = (expressions: readonly Expression[], values: Record<string, string> = {}): boolean =>
  expressions.every((each) => allows(requirementOf(each), values[each.key]));

const canReach = (volume: Volume, { metadata: { name, labels } }: Node): boolean =>
  termsOf(volume).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      meets(matchExpressions, labels) && meets(matchFields, { 'metadata.name': name }),
  );

const mountedBy = (pod: Pod): string[] =>
  claimNamesOf(pod).map((name) => `${pod.metadata.namespace}/${name}`);

/** The bound PersistentVolumes whose data is on a node's own disk. */
export class LocalVolumes {
  /** Those whose node affinity ties them to a node, by the node's name. */
  readonly #pinned = new Map<string, LocalVolume[]>();
  /** All of them, by claim. The data of one that is not pinned is wherever its pods run. */
  readonly #byClaim = new Map<string, LocalVolume>();

  constructor(storage: Pick<Storage, 'claims' | 'volumes'> | undefined, nodes: readonly Node[]) {
    const claims = new Map(storage?.claims.map((claim) => [claim.spec?.volumeName, claim.metadata]));
    const byName = groupBy(nodes, ({ metadata }) => metadata.name);
    const byHostname = groupBy(nodes, ({ metadata }) => metadata.labels?.[HOSTNAME]);

    // CSI drivers for local disks, such as TopoLVM, name the node under a label key of their own.
    function nodesOf(volume: Volume): Node[] {
      const named = termsOf(volume)
        .flatMap(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
        .flatMap(({ operator, values = [] }) => (operator === 'In' ? values : []))
        .flatMap((value) => [...(byName.get(value) ?? []), ...(byHostname.get(value) ?? [])]);
      if (named.length > 0) return [...new Set(named)].filter((node) => canReach(volume, node));
      const reaching = isOnDisk(volume) ? nodes.filter((node) => canReach(volume, node)) : [];
      return reaching.length === 1 ? reaching : [];
    }

    for (const volume of storage?.volumes ?? []) {
      const claim = claims.get(volume.metadata.name);
      if (!claim) continue;
      const local = {
        volume: volume.metadata.name,
        claim: `${claim.namespace}/${claim.name}`,
        ephemeral: !!claim.ownerReferences?.some(({ kind }) => kind === 'Pod'),
      };
      const homes = nodesOf(volume);
      if (homes.length > 0 || isOnDisk(volume)) this.#byClaim.set(local.claim, local);
      for (const { metadata } of homes) remember(this.#pinned, metadata.name, () => []).push(local);
    }
  }

  /** One for each volume that would be lost with the node, whether or not a pod has it mounted just now. */
  blockersOn(node: Node, claim: NodeClaim | undefined, pods: readonly Pod[]): Blocker[] {
    if (this.#byClaim.size === 0) return [];
    if ([node, claim].some((each) => each?.metadata.annotations?.[ALLOW_VOLUME_LOSS] === 'true')) return [];
    const { name } = node.metadata;
    const mounted = pods.flatMap(mountedBy).flatMap((each) => this.#byClaim.get(each) ?? []);
    return [...new Set([...(this.#pinned.get(name) ?? []), ...mounted])]
      .filter(({ ephemeral }) => !ephemeral)
      .sort((a, b) => compareText(a.volume, b.volume))
      .map(({ volume, claim: usedBy }) => ({
        type: 'LocalVolume',
        volume,
        claim: usedBy,
        message: `the node holds the local PersistentVolume ${volume} (claim ${usedBy}); to let it go and lose that data, run: kubectl annotate node ${name} ${ALLOW_VOLUME_LOSS}=true`,
      }));
  }

  /** Whether its successor could run only on the same node, so that no other place is needed for it. */
  ties(pod: Pod): boolean {
    const pinned = this.#pinned.get(pod.spec?.nodeName ?? '');
    return !!pinned?.some(({ claim, ephemeral }) => !ephemeral && mountedBy(pod).includes(claim));
  }
}
