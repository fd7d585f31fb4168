import * as z from 'zod';

// What an operator that buys nodes tells `status`, `why` and the console.

export const usageSchema = z.object({
  /** An ISO 4217 code. Amounts are without tax. */
  currency: z.string().optional(),
  /** `name` is empty for servers of no pool. `month` is the calendar month so far, in UTC, as the cloud bills it. */
  pools: z.array(z.object({ name: z.string(), nodes: z.number(), hourly: z.number(), month: z.number() })),
  /** What each day has cost, oldest first. The last is `today`. */
  days: z.array(z.number()),
  today: z.string(),
});
export type Usage = z.infer<typeof usageSchema>;

/** CPU in thousandths of a core, and memory in bytes. */
export type Load = Record<'cpu' | 'memory' | 'pods', number>;

/** Times are in RFC 3339. */
export interface NodeReport {
  name: string;
  /** The object that stands for its server, as `Kind/namespace/name`. */
  object?: string;
  pool?: string;
  type?: string;
  zone?: string;
  state: 'starting' | 'ready' | 'not ready' | 'leaving';
  requested: Load;
  allocatable: Load;
  hourly?: number;
  /** What it has cost since it was bought. */
  spent?: number;
  paidUntil?: string;
  /** Why it was bought. */
  bought: string;
  /** Each completes "it stays because". */
  blockers: string[];
  /** When it can go, or how its removal stands. */
  removal: string;
}

export interface PodReport {
  namespace: string;
  name: string;
  since: string;
  pending: boolean;
  why: string;
  help: string[];
}

export interface Capacity {
  usage: Usage;
  nodes: NodeReport[];
  /** The oldest of those that are pending, and the one that was asked about. */
  pods: PodReport[];
  pendingCount: number;
  /** What limits this answer, such as prices that could not be read. */
  notes: string[];
}

export interface CapacityQuestion {
  pod?: { namespace: string; name: string };
}
