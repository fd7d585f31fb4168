import type { ClusterSettings } from '../config/schema.ts';
import type { World } from '../effects/operation.ts';
import { apiServerName, ClusterBreaker } from '../isolation/cluster-breaker.ts';
import type { Isolation } from '../isolation/isolation.ts';
import { LIMITS_IN_PROCESS, limitsOnLambda } from '../isolation/limits.ts';
import { Shares } from '../isolation/shares.ts';
import type { Operator } from '../operator/operator.ts';
import { remember } from '../util/collections.ts';
import { MAX_DELAY_MS } from '../workqueue/queue.ts';
import type { Platform } from './platform.ts';
import type { SharedReads } from './shared-reads.ts';
import type { Delayed } from './sweeps.ts';

/** One cluster, as the messages of an invocation reach it. */
export interface ClusterAccess {
  settings: ClusterSettings;
  world: World;
  breaker: ClusterBreaker;
}

/** What the messages of one invocation share. */
export class BatchContext {
  readonly operator: Operator;
  readonly platform: Platform;
  readonly remainingMs: () => number;
  readonly shares: Shares;
  readonly reads: SharedReads;
  readonly #clusters = new Map<string, ClusterAccess>();

  constructor(
    operator: Operator,
    platform: Platform,
    remainingMs: () => number,
    { isolation, reads }: { isolation: Isolation; reads: SharedReads },
  ) {
    this.reads = reads;
    this.operator = operator;
    this.platform = platform;
    this.remainingMs = remainingMs;
    const limits = platform.queue.isFair
      ? LIMITS_IN_PROCESS
      : limitsOnLambda(platform.config.aws.concurrency);
    this.shares = new Shares(isolation, limits, platform.now() + remainingMs());
  }

  access(cluster: string, settings: ClusterSettings): ClusterAccess {
    return remember(this.#clusters, cluster, () => {
      const { table, credential } = this.platform;
      const { family } = this.operator.declaration;
      const connection = this.platform.connect(cluster);
      const endpoint = apiServerName(settings.kubeconfigs?.[family] && family);
      const breaker = new ClusterBreaker(this.shares, { cluster, endpoint }, connection);
      return { settings, world: { connection, table, credential }, breaker };
    });
  }

  /** To the function's own queue. */
  async send(messages: readonly Delayed<object>[]): Promise<void> {
    if (messages.length === 0) return;
    await this.platform.queue.send(
      messages.map(({ message, delayMs }) => ({
        body: JSON.stringify(message),
        delayMs: Math.min(delayMs, MAX_DELAY_MS),
      })),
    );
  }
}
