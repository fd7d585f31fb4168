import type { ClusterEvent } from '../events/schema.ts';

export interface Bus {
  /** Takes up to ten events, and returns those that were not accepted. */
  put(events: readonly ClusterEvent[]): Promise<ClusterEvent[]>;
}

type Write = (message: string, fields?: Record<string, unknown>) => void;

export interface Observer {
  log: { info: Write; warn: Write };
  metrics: {
    count(name: string, labels?: Record<string, string>, by?: number): void;
    gauge(name: string, value: number, labels?: Record<string, string>): void;
  };
}
