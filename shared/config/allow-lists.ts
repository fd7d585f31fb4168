/** Whether `allowedHosts` covers an address. `*.example.org` covers names at any depth below it, not itself. */
export function isAllowedHost(allowedHosts: readonly string[], host: string, port: number): boolean {
  const name = host.toLowerCase();
  return allowedHosts.some((entry) => {
    const [pattern = '', onlyPort] = entry.toLowerCase().split(':');
    const named = pattern.startsWith('*.') ? name.endsWith(pattern.slice(1)) : name === pattern;
    return named && (onlyPort === undefined || Number(onlyPort) === port);
  });
}

export const OWN = '{namespace}';

/** Whether an object in `own` may use `other`. In a pattern `*` is any text and `{namespace}` is `own`. */
export const isAllowedNamespace = (patterns: readonly string[], own: string, other: string): boolean =>
  other === own ||
  patterns.some((pattern) =>
    new RegExp(`^${pattern.replaceAll(OWN, own).replaceAll('*', '.*')}$`).test(other),
  );
