import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDuration, timestamp } from '../../shared/util/duration.ts';

const seeded = { seed: 1, numRuns: 300 };
const NANOSECONDS = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };
const term = fc.record({ hundredths: fc.nat(1_000_000), unit: fc.constantFrom(...Object.keys(NANOSECONDS)) });
const terms = fc.array(term, { minLength: 1, maxLength: 5 });
const written = (list) => list.map(({ hundredths, unit }) => `${hundredths / 100}${unit}`).join('');

it('a duration is the sum of its terms, under one sign', () => {
  const sums = fc.property(terms, fc.constantFrom('', '+', '-'), (list, sign) => {
    const ms = list.reduce((sum, { hundredths, unit }) => sum + (hundredths * NANOSECONDS[unit]) / 1e8, 0);
    expect(parseDuration(sign + written(list))).toBeCloseTo(sign === '-' ? -ms : ms, 3);
  });
  fc.assert(sums, seeded);
});

it('one stray character anywhere makes it no duration', () => {
  const stray = fc.constantFrom(' ', '\n', 'd', 'H', 'e', ',', '_', '٣');
  const refused = fc.property(terms, stray, fc.nat(), (list, character, place) => {
    const text = written(list);
    const at = place % (text.length + 1);
    expect(parseDuration(text.slice(0, at) + character + text.slice(at))).toBeUndefined();
  });
  fc.assert(refused, seeded);
});

it('any text gives a finite number or nothing', () => {
  const text = fc.string({ unit: fc.constantFrom(...'0199.+-hmsnu'.split('')), maxLength: 12 });
  fc.assert(
    fc.property(text, (each) => Number.isFinite(parseDuration(each) ?? 0)),
    seeded,
  );
});

it.each(Object.entries({ '0': 0, '-0': 0, '.5s': 500, '1.s': 1000, '1h30m': 5_400_000 }))(
  'reads %s',
  (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  },
);

it.each(['', '5', '00', 's', '.s', '-', '--1s', '1h-1m', '1d', '1.2.3s', '2562048h'])(
  'refuses "%s"',
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

it('a timestamp is RFC 3339, cut to the second', () => {
  const cut = fc.property(fc.integer({ min: 0, max: 4e12 }), (ms) => {
    expect(timestamp(ms)).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
    expect(Date.parse(timestamp(ms))).toBe(ms - (ms % 1000));
  });
  fc.assert(cut, seeded);
});
