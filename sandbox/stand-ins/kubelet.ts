import { setTimeout as sleep } from 'node:timers/promises';
import { nodes, pods } from '../../shared/kube/kinds.ts';
import { currentVersion, openWatch } from '../../shared/kube/watch.ts';
import { timestamp } from '../../shared/util/duration.ts';
import type { Admin } from '../control-plane/admin.ts';

export type Pod = NonNullable<typeof pods.shape>;

export const SANDBOX_NODE = 'sandbox';
/** A pod with this annotation is left alone: it never becomes ready, and outlives its deletion. */
export const HOLD = 'sandbox.outboard.dev/hold';

/** Stands in for the kubelet of every node: a bound pod becomes ready at once, and a deleted one goes. */
export class StandInKubelet {
  readonly #admin: Admin;
  readonly #stopped = new AbortController();
  readonly #byIp = new Map<string, Pod>();
  readonly #ips = new Map<string, string>();

  readonly #starters: ((pod: Pod) => Promise<void>)[] = [];

  constructor(admin: Admin) {
    this.#admin = admin;
  }

  /** One node that is large enough for anything. */
  async addSandboxNode(): Promise<void> {
    const capacity = { cpu: '1000', memory: '4000Gi', pods: '5000', 'ephemeral-storage': '4000Gi' };
    await this.#admin.create(nodes, {
      metadata: {
        name: SANDBOX_NODE,
        labels: { 'kubernetes.io/hostname': SANDBOX_NODE, 'kubernetes.io/os': 'linux' },
      },
      status: {
        capacity,
        allocatable: capacity,
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
        conditions: [
          {
            type: 'Ready',
            status: 'True',
            reason: 'StandInKubelet',
            lastTransitionTime: timestamp(Date.now()),
          },
        ],
      },
    });
  }

  /** Runs before a pod becomes ready, maybe more than once. While it throws, the pod stays Pending. */
  onStart(starter: (pod: Pod) => Promise<void>): void {
    this.#starters.push(starter);
  }

  podAt(ip: string): Pod | undefined {
    return this.#byIp.get(ip);
  }

  start(): void {
    void this.#follow();
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stopped;
    const { connection } = this.#admin;
    const selection = { kind: pods, fieldSelector: 'spec.nodeName!=' };
    while (!signal.aborted) {
      try {
        const resourceVersion = await currentVersion(connection, selection, signal);
        const events = await openWatch<Pod>(
          connection,
          selection,
          { resourceVersion, timeoutSeconds: 60 },
          signal,
        );
        for (const pod of await this.#admin.list(pods, { fieldSelector: selection.fieldSelector }))
          this.#sync(pod);
        for await (const { type, object } of events)
          if (type === 'ADDED' || type === 'MODIFIED') this.#sync(object);
      } catch {
        await sleep(250);
      }
    }
  }

  #sync(pod: Pod): void {
    const { annotations, deletionTimestamp, uid } = pod.metadata;
    if (annotations?.[HOLD]) return;
    const ip = this.#addressOf(pod);
    if (deletionTimestamp) {
      // The next list retries it.
      this.#admin.delete(pods, pod, { gracePeriodSeconds: 0, preconditions: { uid } }).catch(() => {});
    } else if (pod.status?.phase === 'Pending') {
      void this.#start(pod, ip);
    }
  }

  async #start(pod: Pod, ip: string): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    while (!this.#stopped.signal.aborted) {
      try {
        for (const starter of this.#starters) await starter(pod);
        await this.#admin.patch(pods, pod, { metadata: { uid }, status: running(pod, ip) }, 'status');
        return;
      } catch {
        await sleep(250);
        const live = await this.#admin.get(pods, name, namespace).catch(() => pod);
        if (live?.metadata.uid !== uid) return;
      }
    }
  }

  /** From the range kept for benchmarks. Nothing dials it: the stand-in network answers by name. */
  #addressOf(pod: Pod): string {
    const next = this.#ips.size + 1;
    const ip = this.#ips.get(pod.metadata.uid) ?? `198.18.${Math.floor(next / 250)}.${(next % 250) + 1}`;
    this.#ips.set(pod.metadata.uid, ip);
    this.#byIp.set(ip, pod);
    return ip;
  }
}

function running(pod: Pod, ip: string) {
  const now = timestamp(Date.now());
  return {
    phase: 'Running',
    startTime: now,
    podIP: ip,
    podIPs: [{ ip }],
    conditions: ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'].map((type) => ({
      type,
      status: 'True',
      lastTransitionTime: now,
    })),
    containerStatuses: pod.spec?.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready: true,
      restartCount: 0,
      state: { running: { startedAt: now } },
    })),
  };
}
