import { MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { dollarsAMonth } from '../../simulation/fleet/aws.ts';
import { IdleFleet } from '../../simulation/fleet/idle-fleet.ts';
import { forComparison, type Figure, type Section } from '../figure.ts';

const [SIZE, CONCURRENCY] = [1000, 30];
const [COLD_MS, WARM_MS] = [5 * MINUTE, 10 * MINUTE];

const within = (name, value, limit): Figure => ({
  name,
  value: String(Math.ceil(value)),
  target: `at most ${limit}`,
  met: value <= limit,
});

/** Each figure is the peak of any one second. The limits are AWS's defaults, in the regions where they are lowest. */
function figuresOf(when, meter): Figure[] {
  const highest = (prefix) =>
    Math.max(...[...meter.peaks].filter(([name]) => name.startsWith(prefix)).map(([, peak]) => peak));
  return [
    within(`${when}: seconds in a queue`, highest('queue wait of') / SECOND, 8),
    within(`${when}: Lambda concurrency`, meter.peak('concurrency'), 1000),
    within(`${when}: table write units`, meter.peak('write units'), 4000),
    within(`${when}: table read units`, meter.peak('read units'), 12_000),
    within(`${when}: write units in one partition`, highest('write units in'), 1000),
    within(`${when}: read units in one partition`, highest('read units in'), 3000),
    within(`${when}: events`, meter.peak('events'), 400),
    forComparison(`${when}: credential reads`, String(meter.peak('credential reads'))),
    forComparison(`${when}: pause reads`, String(meter.peak('pause reads'))),
    forComparison(`${when}: messages in one send`, String(meter.peak('messages in one send'))),
  ];
}

const section: Section = async () => {
  const fleet = new IdleFleet({ size: SIZE, concurrency: CONCURRENCY });
  try {
    const { clock, meter } = fleet;
    fleet.startSchedules();
    await clock.advance(COLD_MS);
    const cold = figuresOf('cold', meter);
    meter.reset();
    await clock.advance(WARM_MS);
    const perSecond = (name) =>
      forComparison(`${name} a second, mean`, ((meter.total(name) * SECOND) / WARM_MS).toFixed(1));
    return [
      ...cold,
      ...figuresOf('warm', meter),
      ...['messages', 'passes', 'credential reads', 'pause reads'].map(perSecond),
      forComparison(
        'a month of Lambda, SQS, the table and events',
        `$${dollarsAMonth(meter, WARM_MS).all.toFixed(0)}`,
      ),
    ];
  } finally {
    fleet.stop();
  }
};
export default section;
