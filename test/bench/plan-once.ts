import { planFor, poolOf } from '../support/operators/planning.ts';
import { fifths, ladderOfTypes } from '../support/operators/workloads.ts';

// One plan in a fresh process, so that the time includes warming up and the memory is its own.

const pods = fifths(Number(process.argv[2]));
const pools = [poolOf('main', { types: ladderOfTypes(400) })];
const start = performance.now();
const { purchases, unplaced } = planFor({ pods, pools });
const ms = performance.now() - start;
console.log(
  JSON.stringify({
    ms,
    cpu: process.cpuUsage().user / 1000,
    price: purchases.reduce((a, b) => a + b.offer.price, 0),
    nodes: purchases.length,
    unplaced: unplaced.size,
    mib: process.resourceUsage().maxRSS / 1024,
  }),
);
