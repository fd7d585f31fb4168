import { HOSTNAME } from '../apis/labels.ts';
import { isTerminating, type Pod } from '../apis/pods.ts';
import type { Expression } from '../apis/requirements.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import type { Storage } from './snapshot.ts';

const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';

export interface Attachment {
  driver: string;
  /** `namespace/name` of the PersistentVolumeClaim. */
  claim: string;
}

export interface VolumeNeeds {
  /** For each volume that is tied to somewhere, its alternatives. */
  places: Expression[][][];
  attachments: Attachment[];
  /** Why no node would help. */
  problem?: string;
}

export const claimNamesOf = ({ metadata, spec }: Pod): string[] =>
  (spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) =>
    ephemeral ? `${metadata.name}-${name}` : (persistentVolumeClaim?.claimName ?? []),
  );

const byName = <T extends { metadata: { name: string; namespace?: string } }>(all: readonly T[] = []) =>
  new Map(all.map((each) => [[each.metadata.namespace, each.metadata.name].filter(Boolean).join('/'), each]));

export class Volumes {
  readonly #claims;
  readonly #volumes;
  readonly #classes;
  readonly #csiNodes;
  readonly #defaultLimits;
  /** Claims that a bound pod uses, and that only one pod may. */
  readonly #taken: Set<string>;

  constructor(
    storage: Storage | undefined,
    defaultLimits: CloudProfile['volumeLimits'],
    pods: readonly Pod[] = [],
  ) {
    this.#defaultLimits = defaultLimits;
    this.#claims = byName(storage?.claims);
    this.#volumes = byName(storage?.volumes);
    this.#classes = byName(storage?.classes);
    this.#csiNodes = byName(storage?.csiNodes);
    this.#taken = new Set(
      pods
        .filter((pod) => pod.spec?.volumes?.length && pod.spec.nodeName && !isTerminating(pod))
        .flatMap((pod) => claimNamesOf(pod).map((name) => `${pod.metadata.namespace}/${name}`))
        .filter((id) => this.#claims.get(id)?.spec?.accessModes?.includes('ReadWriteOncePod')),
    );
  }

  needsOf(pod: Pod): VolumeNeeds {
    const needs: VolumeNeeds = { places: [], attachments: [] };
    for (const name of claimNamesOf(pod)) {
      const claim = `${pod.metadata.namespace}/${name}`;
      const taken = !pod.spec?.nodeName && this.#taken.has(claim);
      const found = taken ? 'is ReadWriteOncePod, and another pod uses it' : this.#resolve(claim);
      if (typeof found === 'string') {
        needs.problem ??= `its PersistentVolumeClaim ${name} ${found}`;
        continue;
      }
      if (found.terms.length > 0) needs.places.push(found.terms);
      if (found.driver) needs.attachments.push({ driver: found.driver, claim });
    }
    return needs;
  }

  limitsOf(nodeName: string | undefined): Readonly<Record<string, number | undefined>> {
    const drivers = this.#csiNodes.get(nodeName ?? '')?.spec.drivers ?? [];
    const reported = drivers.map(({ name, allocatable }) => [name, allocatable?.count] as const);
    return { ...this.#defaultLimits, ...Object.fromEntries(reported) };
  }

  #resolve(id: string): { terms: Expression[][]; driver?: string } | string {
    const claim = this.#claims.get(id);
    if (!claim) return 'does not exist';
    if (claim.metadata.deletionTimestamp) return 'is being deleted';
    if (claim.status?.phase === 'Lost') return 'has lost its volume';
    if (claim.spec?.volumeName) {
      const spec = this.#volumes.get(claim.spec.volumeName)?.spec;
      if (!spec) return `is bound to ${claim.spec.volumeName}, which does not exist`;
      if (claim.status?.phase === 'Pending' && !claim.metadata.annotations?.[BIND_COMPLETED])
        return `names the volume ${claim.spec.volumeName} but is not bound to it`;
      const onDisk = spec.local ?? spec.hostPath;
      const host = spec.nodeAffinity?.required?.nodeSelectorTerms
        .flatMap(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
        .find(({ key, operator }) => operator === 'In' && (key === HOSTNAME || key === 'metadata.name'));
      // The successor of a pod with an ephemeral volume gets a new one, on any node.
      if (onDisk && host && !claim.metadata.ownerReferences?.some(({ kind }) => kind === 'Pod'))
        return `is bound to ${claim.spec.volumeName}, which is on the disk of node ${host.values?.join(' or ')}`;
      const terms = (spec.nodeAffinity?.required?.nodeSelectorTerms ?? []).map(({ matchExpressions = [] }) =>
        matchExpressions.filter(({ key }) => !onDisk || key !== HOSTNAME),
      );
      return { terms, driver: spec.csi?.driver };
    }
    const storageClass = this.#classes.get(claim.spec?.storageClassName ?? '');
    if (!storageClass) return 'is unbound and has no storage class';
    if (storageClass.volumeBindingMode !== 'WaitForFirstConsumer') return 'is not bound yet';
    const terms = (storageClass.allowedTopologies ?? []).map(({ matchLabelExpressions = [] }) =>
      matchLabelExpressions.map((each) => ({ ...each, operator: 'In' })),
    );
    return { terms, driver: storageClass.provisioner };
  }
}

export function canAttach(
  wanted: readonly Attachment[],
  attached: readonly Attachment[],
  limits: Readonly<Record<string, number | undefined>>,
): boolean {
  return wanted.every(({ driver }) => {
    const claims = [...attached, ...wanted]
      .filter((each) => each.driver === driver)
      .map(({ claim }) => claim);
    return new Set(claims).size <= (limits[driver] ?? Infinity);
  });
}
