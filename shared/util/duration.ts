export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
/** Kubernetes holds durations as 64-bit nanoseconds. */
const MAX_MS = 2 ** 63 / 1e6;

/** Milliseconds in a duration as Kubernetes writes them (`300s`, `1h30m`, `-1.5h`, `0`); else undefined. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let total = 0;
  let read = 0;
  for (const [term, amount, unit = ''] of unsigned.matchAll(TERM)) {
    total += Number(amount) * (UNIT_MS[unit] ?? NaN);
    read += term.length;
  }
  if (read === 0 || read < unsigned.length || total > MAX_MS) return undefined;
  return text.startsWith('-') ? 0 - total : total;
}

/** RFC 3339 in whole seconds, as the API server stores times. */
export const timestamp = (epochMs: number): string => new Date(epochMs).toISOString().slice(0, 19) + 'Z';

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** The two largest units: `3h 20m`. */
export function span(ms: number): string {
  const seconds = Math.round(Math.abs(ms) / 1000);
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [large, small] = index < 0 ? [] : UNITS.slice(index);
  if (!large) return '0s';
  const rest = small && Math.floor((seconds % large[1]) / small[1]);
  return `${Math.floor(seconds / large[1])}${large[0]}${rest ? ` ${rest}${small[0]}` : ''}`;
}
