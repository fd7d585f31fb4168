import { MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { deadClusters, hungEndpoint, recoveryAfter } from '../../simulation/fleet/scenes.ts';
import type { Figure, Section } from '../figure.ts';

// The real CoderProvisioner function on a virtual clock, between stand-ins for AWS, with a concurrency of 10.

const time = (name, ms, mostMs): Figure => ({
  name,
  value: `${(ms / SECOND).toFixed(1)} s`,
  target: `at most ${mostMs / SECOND} s`,
  met: ms <= mostMs,
});

const figuresOf = (name, { waitMs, dollars, noticedMs }): Figure[] => [
  time(`${name}: a healthy object's worst wait`, waitMs, 8 * SECOND),
  { name: `${name}: a month's cost`, value: `$${dollars.toFixed(2)}`, target: 'under $2', met: dollars < 2 },
  time(`${name}: recovery noticed after`, noticedMs, 5 * MINUTE),
];

const section: Section = async () => [
  ...figuresOf('3,000 objects on a hung Coder', await hungEndpoint(3000)),
  ...figuresOf('10 of 100 clusters dead', await deadClusters(100)),
  time('recovery from an outage of 2 minutes', await recoveryAfter(2 * MINUTE), MINUTE),
];
export default section;
