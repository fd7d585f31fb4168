export const DEFAULT_IMAGE = 'ghcr.io/coder/coder:latest';

/** 32-bit FNV-1a, in hex. The Go operator's names and checksums use it, so ours must. */
export function h32(data: string | Buffer): string {
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(data)) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}

/** The same in 64 bits. */
export function h64(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}

/** `prefix + name + suffix`, with the name cut and hashed if that is longer than `max`. */
export function fit(prefix: string, name: string, suffix: string, max: number): string {
  const whole = prefix + name + suffix;
  if (whole.length <= max) return whole;
  // A dot before the dash would make the name illegal.
  const head = name.slice(0, max - prefix.length - suffix.length - 9).replace(/\.+$/, '');
  return `${prefix}${head}-${h32(name)}${suffix}`;
}

/** On every child, and also each Deployment's selector, which cannot change. */
export const labelsFor = (component: string, name: string): Record<string, string> => ({
  'app.kubernetes.io/name': component,
  'app.kubernetes.io/instance': fit('', name, '', 63),
  'app.kubernetes.io/managed-by': 'coder-k8s',
});
