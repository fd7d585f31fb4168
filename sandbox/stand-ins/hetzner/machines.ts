import { nodes } from '../../../shared/kube/kinds.ts';
import { hasStatus } from '../../../shared/kube/request.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { unlessAbsent, type Admin } from '../../control-plane/admin.ts';
import type { Project, Server } from './project.ts';

const POLL_MS = 100;

/**
 * Stands in for what runs on the servers, and for Hetzner's cloud controller manager:
 * a running server joins the cluster as a Node, which stops being Ready once the server is gone.
 */
export class StandInMachines {
  /** Whether a server's user data gets it into the cluster. */
  joins: (server: Server) => boolean = () => true;
  /** Changes the Node that a server registers, as a faulty image would. */
  alter: (node: ReturnType<typeof nodeFor>) => ReturnType<typeof nodeFor> = (node) => node;
  readonly #admin: Admin;
  readonly #project: Project;
  readonly #joined = new Map<number, string>();
  #syncing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(admin: Admin, project: Project) {
    this.#admin = admin;
    this.#project = project;
  }

  start(): void {
    // The next round retries whatever failed.
    this.#timer = setInterval(() => void (this.#syncing ?? this.sync()).catch(() => {}), POLL_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** Brings the Nodes up to date with the servers as they are now. */
  async sync(): Promise<void> {
    while (this.#syncing) await this.#syncing.catch(() => {});
    this.#syncing = this.#round().finally(() => (this.#syncing = undefined));
    await this.#syncing;
  }

  async setReady(name: string, status: string, sinceMs = this.#project.now()): Promise<void> {
    const conditions = [readyCondition(status, sinceMs)];
    await unlessAbsent(this.#admin.patchStatus(nodes, { metadata: { name } }, { conditions }));
  }

  async #round(): Promise<void> {
    const project = this.#project;
    project.advance();
    for (const [id, name] of this.#joined) {
      if (project.servers.has(id)) continue;
      await this.setReady(name, 'Unknown');
      this.#joined.delete(id);
    }
    for (const server of project.servers.values()) {
      if (server.status !== 'running' || this.#joined.has(server.id) || !this.joins(server)) continue;
      await this.#admin
        .create(nodes, this.alter(nodeFor(server, project.now())), 'kubelet')
        .catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
        });
      this.#joined.set(server.id, server.name);
    }
  }
}

const readyCondition = (status: string, sinceMs: number) => ({
  type: 'Ready',
  status,
  reason: 'StandInKubelet',
  lastTransitionTime: timestamp(sinceMs),
});

export function nodeFor({ id, name, server_type: type, location }: Server, nowMs: number) {
  // As on a real server, the guest sees less than is advertised, and the kubelet keeps some of that.
  const [memoryMi, diskMi] = [Math.floor(type.memory * 1024 * 0.95), Math.floor(type.disk * 1024 * 0.93)];
  const sized = (cpu: number, memory: number, disk: number) => ({
    cpu: `${cpu}m`,
    memory: `${memory}Mi`,
    'ephemeral-storage': `${disk}Mi`,
    pods: '110',
  });
  const datacenter = `${location.name}-dc3`;
  return {
    metadata: {
      name,
      labels: {
        'kubernetes.io/hostname': name,
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': type.architecture === 'arm' ? 'arm64' : 'amd64',
        'node.kubernetes.io/instance-type': type.name,
        'topology.kubernetes.io/region': location.name,
        'topology.kubernetes.io/zone': datacenter,
        'failure-domain.beta.kubernetes.io/zone': datacenter,
        'csi.hetzner.cloud/location': location.name,
        'instance.hetzner.cloud/provided-by': 'cloud',
      },
    },
    spec: {
      providerID: `hcloud://${id}`,
      taints: [{ key: 'karpenter.sh/unregistered', effect: 'NoExecute' }],
    },
    status: {
      capacity: sized(type.cores * 1000, memoryMi, diskMi),
      allocatable: sized(type.cores * 1000 - 100, memoryMi - 200, Math.floor(diskMi * 0.9)),
      conditions: [readyCondition('True', nowMs)],
    },
  };
}
