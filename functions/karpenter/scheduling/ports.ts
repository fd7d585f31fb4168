import type { PodSpec } from '../apis/pods.ts';

export interface HostPort {
  port: number;
  protocol: string;
  /** Unset for every address. */
  ip?: string;
}

export function hostPortsOf(spec: PodSpec | undefined): HostPort[] {
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  return [...(spec?.containers ?? []), ...sidecars]
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol = 'TCP', hostIP = '' }) => {
      const port = hostPort || (spec?.hostNetwork ? containerPort : 0);
      return port
        ? [{ port, protocol, ip: ['', '0.0.0.0', '::'].includes(hostIP) ? undefined : hostIP }]
        : [];
    });
}

export const portsClash = (wanted: readonly HostPort[], taken: readonly HostPort[]): boolean =>
  wanted.some((a) =>
    taken.some((b) => a.port === b.port && a.protocol === b.protocol && (!a.ip || !b.ip || a.ip === b.ip)),
  );
