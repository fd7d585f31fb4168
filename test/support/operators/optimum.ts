import { requestsOf } from '../../../functions/karpenter/apis/pods.ts';
import { fits, sumResources } from '../../../shared/kube/quantity.ts';
import { seededRandom } from '../random.ts';
import { podOf } from './planning.ts';

/** From 2 to 12 pods of up to six sizes, with no scheduling rule. */
export function smallWorkload(seed) {
  const random = seededRandom(`small ${seed}`);
  const sizes = Array.from({ length: random.between(1, 6) }, (_, index) => ({
    app: `app-${index}`,
    cpu: `${random.between(1, 75) * 100}m`,
    memory: `${random.between(1, 48) * 256}Mi`,
  }));
  return Array.from({ length: random.between(2, 12) }, () => podOf(random.pick(sizes)));
}

/** The lowest price of servers that hold these pods, by trying every partition. It shares no code with the planner. */
export function optimumOf(pods, types) {
  const requests = pods.map(({ spec }) => requestsOf(spec));
  const priceOf = ({ offerings }) => Math.min(...offerings.map(({ price }) => price));
  const alone = Array.from({ length: 2 ** pods.length }, (_, set) => {
    const asked = sumResources(requests.filter((_, index) => set & (1 << index)));
    return Math.min(...types.filter(({ allocatable }) => fits(asked, allocatable)).map(priceOf));
  });
  const best = [0];
  for (let set = 1; set < alone.length; set++) {
    best[set] = Infinity;
    for (let part = set; part > 0; part = (part - 1) & set)
      best[set] = Math.min(best[set], alone[part] + best[set ^ part]);
  }
  return best.at(-1);
}
