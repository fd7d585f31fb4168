/** As Kubernetes writes them: `{ cpu: '500m', memory: '1Gi' }`. */
export type ResourceList = Record<string, string | number>;

/** Whole numbers: `cpu` in millicores, everything else in its own unit (bytes, pods). Absent is 0. */
export type Resources = Readonly<Record<string, number>>;

export const QUANTITY = /^([+-]?)(?:(\d+)(?:\.(\d*))?|\.(\d+))(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d+))?$/;

const BINARY = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const MAX_EXPONENT = 100;

/**
 * The quantity times 10^`scale`, rounded away from zero as Kubernetes does; undefined if it is malformed.
 * Worked in integers, since 1.1 * 1000 in floating point would round up to 1101.
 */
export function parseQuantity(quantity: string | number, scale = 0): number | undefined {
  const match = QUANTITY.exec(String(quantity));
  if (!match) return undefined;
  const [, sign, whole = '', afterWhole, alone, binary = '', decimal = '', power = '0'] = match;
  const fraction = afterWhole ?? alone ?? '';
  const exponent = scale + (DECIMAL[decimal] ?? Number(power)) - fraction.length;
  const shift = 10n ** BigInt(Math.min(Math.abs(exponent), MAX_EXPONENT + fraction.length));
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(binary) + 1);
  const size = Number(exponent >= 0 ? digits * shift : (digits + shift - 1n) / shift);
  return sign === '-' ? 0 - size : size;
}

/** A malformed entry is left out. The API server admits none. */
export function parseResources(list: Readonly<ResourceList> | undefined): Resources {
  const resources: Record<string, number> = {};
  for (const [name, quantity] of Object.entries(list ?? {})) {
    const amount = parseQuantity(quantity, name === 'cpu' ? 3 : 0);
    if (amount !== undefined) resources[name] = amount;
  }
  return resources;
}

export function formatAmount(name: string, amount: number): string {
  if (name === 'cpu') return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  if (amount === 0 || !/^(memory|ephemeral-storage|hugepages-.*)$/.test(name)) return String(amount);
  const power = BINARY.findLastIndex((_, index) => amount % 1024 ** (index + 1) === 0);
  return `${amount / 1024 ** (power + 1)}${BINARY[power] ?? ''}`;
}

export const formatResources = (resources: Resources): Record<string, string> =>
  Object.fromEntries(Object.entries(resources).map(([name, amount]) => [name, formatAmount(name, amount)]));

function merge(a: Resources, b: Resources, pick: (a: number, b: number) => number): Resources {
  const merged = { ...a };
  for (const name in b) merged[name] = pick(a[name] ?? 0, b[name] ?? 0);
  return merged;
}

export const addResources = (a: Resources, b: Resources): Resources => merge(a, b, (x, y) => x + y);
export const maxResources = (a: Resources, b: Resources): Resources => merge(a, b, Math.max);
/** Never below zero. */
export const subtractResources = (a: Resources, b: Resources): Resources =>
  merge(a, b, (x, y) => Math.max(0, x - y));
export const sumResources = (all: readonly Resources[]): Resources => all.reduce(addResources, {});

export function fits(requests: Resources, room: Resources): boolean {
  for (const name in requests) if ((requests[name] ?? 0) > (room[name] ?? 0)) return false;
  return true;
}
