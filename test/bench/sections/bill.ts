import { KARPENTER_RULES, OUR_RULES, simulate } from '../../simulation/week/simulate.ts';
import { TRACE_NAMES, traceOf } from '../../simulation/week/traces.ts';
import { forComparison, type Section } from '../figure.ts';

// A week of each trace through the autoscaler's own steps, on a virtual clock. The baseline is the same code under
// Karpenter's rules: no paid hour, one replacement node, and nodes filled up to the largest type.

const sum = (results) =>
  Object.fromEntries(
    Object.keys(results[0]).map((key) => [key, results.reduce((all, each) => all + each[key], 0)]),
  );

function figuresOf(name, ours, theirs, most) {
  const ratio = ours.bill / theirs.bill;
  const [ourWait, theirWait] = [ours, theirs].map(({ waitMs, pods }) => waitMs / pods / 1000);
  return [
    {
      name: `${name}: bill over the baseline's`,
      value: `${ratio.toFixed(3)} (${ours.bill.toFixed(2)} and ${theirs.bill.toFixed(2)})`,
      target: `at most ${most}`,
      met: ratio <= most,
    },
    forComparison(`${name}: lower bound`, ours.bound.toFixed(2)),
    {
      name: `${name}: evictions`,
      value: String(ours.evictions),
      target: `at most ${theirs.evictions}`,
      met: ours.evictions <= theirs.evictions,
    },
    {
      name: `${name}: time pending, per pod`,
      value: `${ourWait.toFixed(1)} s`,
      target: `at most ${theirWait.toFixed(1)}`,
      met: ourWait <= theirWait,
    },
  ];
}

const section: Section = async () => {
  const [ours, theirs] = [[], []];
  for (const name of TRACE_NAMES) {
    ours.push(await simulate(traceOf(name), OUR_RULES));
    theirs.push(await simulate(traceOf(name), KARPENTER_RULES));
  }
  return [
    ...TRACE_NAMES.flatMap((name, index) => figuresOf(name, ours[index], theirs[index], 1)),
    ...figuresOf('all four', sum(ours), sum(theirs), 0.8),
  ];
};
export default section;
