import { MINUTE } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { INITIALIZED, REGISTERED } from '../apis/labels.ts';
import { isPending } from '../apis/pods.ts';
import type { Labels } from '../apis/requirements.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import { requiredAlternativesOf } from './placement.ts';
import type { Snapshot } from './snapshot.ts';

/** A Node is given this long after its initialization to get the labels that others got. */
export const LABELLING_MS = 3 * MINUTE;

/** The labels that one Node had, beyond those of its claim. */
export interface LabelSample {
  claim: string;
  type: string;
  createdAtMs: number;
  labels: Labels;
  /** It had had the time to get all of them. */
  complete: boolean;
}

export const usualLateLabels = (cloud: CloudProfile): Labels => ({
  [REGISTERED]: 'true',
  [INITIALIZED]: 'true',
  ...cloud.lateLabels,
});

/** What the two newest Nodes of this type agree on. Until there is a complete one, other types count too. */
function gainedBy(type: string, samples: readonly LabelSample[]): Labels {
  const own = samples.filter((each) => each.type === type).slice(0, 2);
  const others = own.some(({ complete }) => complete) ? [] : samples.filter((each) => each.type !== type);
  const sampled = [...own, ...others.slice(0, 2)];
  return Object.fromEntries(
    sampled
      .flatMap(({ labels }) => Object.entries(labels))
      .filter(([key, value]) =>
        sampled.every(({ labels, complete }) => (key in labels ? labels[key] === value : !complete)),
      ),
  );
}

/** The labels that a new node will gain after it joins. */
export class LateLabels {
  readonly #snapshot: Snapshot;
  readonly #known = new Map<string, { all: Labels; forPods: Labels }>();
  #avoided: Set<string> | undefined;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  /**
   * `all` decides which DaemonSets may come. `forPods` leaves out learned labels that a pending pod avoids. Someone
   * may have put such a label on one node by hand, and then no node would ever be bought to show that.
   */
  of(poolName: string | undefined, type = ''): { all: Labels; forPods: Labels } {
    return remember(this.#known, `${poolName} ${type}`, () => {
      const { pools, cloud } = this.#snapshot;
      const samples = pools.find(({ pool }) => pool.metadata.name === poolName)?.labelSamples;
      const [gained, usual] = [gainedBy(type, samples ?? []), usualLateLabels(cloud)];
      const welcome = Object.entries(gained).filter(([key]) => !this.#isAvoided(key));
      return { all: { ...gained, ...usual }, forPods: { ...Object.fromEntries(welcome), ...usual } };
    });
  }

  #isAvoided(key: string): boolean {
    const { pods, cloud } = this.#snapshot;
    this.#avoided ??= new Set(
      pods
        .filter((pod) => pod.spec?.affinity?.nodeAffinity && isPending(pod))
        .flatMap(({ spec }) => requiredAlternativesOf(spec, cloud.labels))
        .flatMap((each) => [...each].flatMap(([name, { optional }]) => (optional ? [name] : []))),
    );
    return this.#avoided.has(key);
  }
}
